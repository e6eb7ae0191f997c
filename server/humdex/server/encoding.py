"""The API's messages as they travel: in protobuf's binary form, or in its JSON mapping.

JSON takes milliseconds for a search, so requests are read and responses written by the worker that computes them.
"""

import json
from typing import TypeVar

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message

from humdex.errors.refusal import Reason, Refusal, check_count
from humdex.search.limits import QueryLimits
from humdex.v1 import search_pb2 as pb

Parsed = TypeVar("Parsed", bound=Message)

_COMPLAINT_CHARACTERS = 300
_FIELDS_BESIDE_FRAMES = 10


def from_binary(data: bytes, message_type: type[Parsed]) -> Parsed:
    try:
        return message_type.FromString(data)
    except DecodeError as error:
        raise Refusal(Reason.BAD_FIELD, f"the message is not a valid {message_type.__name__}") from error


def to_binary(message: Message) -> bytes:
    return message.SerializeToString()


def from_json(text: bytes, message: Parsed, limits: QueryLimits) -> Parsed:
    # Parsing costs microseconds a value, so a list far past the limits is turned away by its commas.
    check_count(text.count(b",") - _FIELDS_BESIDE_FRAMES, limits.frames, "values")
    try:
        return json_format.Parse(text.decode(json.detect_encoding(text)), message)
    except (json_format.ParseError, UnicodeError) as error:
        raise malformed(f"the JSON is not a valid {message.DESCRIPTOR.name}", error) from error


def to_json(message: Message) -> bytes:
    return json.dumps(json_format.MessageToDict(message), separators=(",", ":")).encode()


def with_body(request: pb.SearchRequest, body: bytes, is_json: bool, limits: QueryLimits) -> pb.SearchRequest:
    """Completes a search that holds only the query parameters of an HTTP request."""
    if not body:
        return request
    if request.WhichOneof("query"):
        raise Refusal(Reason.BAD_FIELD, "the tune is in both the body and a query parameter: send one")
    if not is_json:
        request.audio_file = body
        return request
    from_parameters = {"where": list(request.where), "folders": list(request.folders)}
    from_json(body, request, limits)
    for name, values in from_parameters.items():  # the body would silently lift a limit that the address sets
        if values not in ([], getattr(request, name)):
            raise Refusal(Reason.BAD_FIELD, f"{name} is in both the body and a query parameter: send one")
    return request


def malformed(what: str, error: Exception) -> Refusal:
    cause = str(error)[:_COMPLAINT_CHARACTERS].encode(errors="replace").decode()
    return Refusal(Reason.BAD_FIELD, f"{what}: {' '.join(cause.split())}")
