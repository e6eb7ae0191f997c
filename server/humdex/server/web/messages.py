"""Between HTTP and the API's messages. JSON is always protobuf's own mapping."""

import json
from typing import TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message
from starlette.datastructures import QueryParams
from starlette.requests import HTTPConnection
from starlette.responses import Response

from humdex.api.status import status_of
from humdex.errors.refusal import Kind, Reason, Refusal, check_count
from humdex.server.limits import Limits
from humdex.server.service import Caller

Parsed = TypeVar("Parsed", bound=Message)

_COMPLAINT_CHARACTERS = 300
_FIELDS_BESIDE_FRAMES = 10
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def caller_of(connection: HTTPConnection, authorization: str = "") -> Caller:
    headers = connection.headers
    return Caller("http", headers.get("authorization", authorization), headers.get("x-request-id", ""))


def from_json(text: bytes, message: Parsed, limits: Limits) -> Parsed:
    # Parsing costs microseconds a value, so a list far past the limits is turned away by its commas.
    check_count(text.count(b",") - _FIELDS_BESIDE_FRAMES, limits.frames, "values")
    try:
        return json_format.Parse(text.decode(json.detect_encoding(text)), message)
    except (json_format.ParseError, UnicodeError) as error:
        raise _malformed(f"the JSON is not a valid {message.DESCRIPTOR.name}", error) from error


def from_parameters(parameters: QueryParams, message: Parsed) -> Parsed:
    """A field that is a list has its parameter repeated."""
    fields: dict[str, object] = dict(parameters)
    for field in message.DESCRIPTOR.fields:
        for name in {field.name, field.json_name} & fields.keys():
            if field.is_repeated:
                fields[name] = parameters.getlist(name)
            elif field.type == field.TYPE_BOOL:
                fields[name] = _BOOLEANS.get(parameters[name].lower(), parameters[name])
    try:
        return json_format.ParseDict(fields, message)
    except json_format.ParseError as error:
        raise _malformed("a query parameter is wrong", error) from error


def _malformed(what: str, error: Exception) -> Refusal:
    cause = str(error)[:_COMPLAINT_CHARACTERS].encode(errors="replace").decode()
    return Refusal(Reason.BAD_FIELD, f"{what}: {' '.join(cause.split())}")


def to_json(message: Message) -> str:
    return json.dumps(json_format.MessageToDict(message), separators=(",", ":"))


def refusal_json(refusal: Refusal) -> str:
    return f'{{"error":{to_json(status_of(refusal))}}}'


def json_response(text: str, status: int = 200) -> Response:
    return Response(text + "\n", status, {"Cache-Control": "no-store"}, "application/json")


def refusal_response(refusal: Refusal) -> Response:
    kind = refusal.reason.kind
    response = json_response(refusal_json(refusal), kind.http_status)
    if kind is Kind.UNAUTHENTICATED:
        response.headers["WWW-Authenticate"] = "Bearer"
    if refusal.reason is Reason.TOO_LARGE:
        response.status_code = 413
    return response
