"""Between HTTP and the API's messages."""

from google.protobuf import json_format
from starlette.datastructures import QueryParams
from starlette.requests import HTTPConnection
from starlette.responses import Response

from humdex.api.status import status_of
from humdex.errors.refusal import Kind, Reason, Refusal
from humdex.server.encoding import Parsed, malformed, to_json
from humdex.server.service import Caller

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def caller_of(connection: HTTPConnection, authorization: str = "") -> Caller:
    headers = connection.headers
    return Caller(
        connection.app.state.interface, headers.get("authorization", authorization), headers.get("x-request-id", "")
    )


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
        raise malformed("a query parameter is wrong", error) from error


def refusal_json(refusal: Refusal) -> bytes:
    return b'{"error":%b}' % to_json(status_of(refusal))


def json_response(text: bytes, status: int = 200) -> Response:
    return Response(text + b"\n", status, {"Cache-Control": "no-store"}, "application/json")


def refusal_response(refusal: Refusal) -> Response:
    kind = refusal.reason.kind
    response = json_response(refusal_json(refusal), kind.http_status)
    if kind is Kind.UNAUTHENTICATED:
        response.headers["WWW-Authenticate"] = "Bearer"
    if refusal.reason is Reason.TOO_LARGE:
        response.status_code = 413
    return response
