"""What can go wrong for a client. Each message names the cause and is fit to show to a person."""

import grpc

from humdex.errors import HumdexError


class ClientError(HumdexError):
    """The base of every error that the client raises."""


class SearchError(ClientError):
    """A call that the server refused or never answered.

    `code` is the gRPC status. `reason` is the server's stable name for the cause, such as "NO_PITCH_HEARD", and is
    empty when the failure did not come from humdex itself.
    """

    def __init__(self, message: str, code: grpc.StatusCode, reason: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason


class AudioDeviceError(ClientError):
    """The microphone or the loudspeaker cannot be used."""
