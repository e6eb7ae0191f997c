"""What can go wrong for a client. Each message names the cause and is fit to show to a person."""

from collections.abc import Iterator
from contextlib import contextmanager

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

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.code), self.__dict__


class UnreadableFile(ClientError, OSError):
    """A file that cannot be opened or read. It has the system's `errno` and `filename`."""

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


class MissingFile(UnreadableFile, FileNotFoundError):
    """There is no such file."""


@contextmanager
def explaining_file_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = MissingFile if isinstance(error, FileNotFoundError) else UnreadableFile
        raise kind(error.errno, error.strerror or f"cannot be read ({error})", name) from error


class AudioDeviceError(ClientError):
    """The microphone or the loudspeaker cannot be used."""
