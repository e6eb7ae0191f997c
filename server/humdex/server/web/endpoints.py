"""The API's single-answer calls, over HTTP."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from humdex.errors.cancellation import CallerGone
from humdex.errors.refusal import Reason, Refusal
from humdex.server.call import Call
from humdex.server.encoding import to_json, with_body
from humdex.server.limits import Limits
from humdex.server.service import Service
from humdex.server.web.messages import caller_of, from_parameters, json_response, refusal_response
from humdex.v1 import search_pb2 as pb

_CLIENT_CLOSED_REQUEST = 499
_JSON_ENVELOPE_BYTES = 1024


async def search(http: Request) -> Response:
    async def answer(call: Call) -> bytes:
        limits: Limits = http.app.state.service.limits
        request = from_parameters(http.query_params, pb.SearchRequest())
        media_type = http.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == "multipart/form-data":
            raise Refusal(Reason.BAD_FIELD, "the body is a form: send the file itself, as curl --data-binary does")
        is_json = media_type == "application/json"
        body = await call.transfer(_read_body(http, call, limits, is_json))
        return await _while_connected(http, call.search(partial(with_body, request, body, is_json, limits)))

    return await _respond(http, "Search", answer)


async def get_melody(http: Request) -> Response:
    return await _respond(
        http, "GetMelody", lambda call: call.get_melody(from_parameters(http.query_params, pb.GetMelodyRequest()))
    )


async def list_songs(http: Request) -> Response:
    return await _respond(
        http, "ListSongs", lambda call: call.list_songs(from_parameters(http.query_params, pb.ListSongsRequest()))
    )


async def get_info(http: Request) -> Response:
    return await _respond(http, "GetInfo", lambda call: call.get_info(pb.GetInfoRequest()))


async def _respond(http: Request, rpc: str, answer: Callable[[Call], Awaitable[bytes]]) -> Response:
    service: Service = http.app.state.service
    try:
        async with service.call(rpc, caller_of(http), to_json) as call:
            return json_response(await answer(call))
    except Refusal as refusal:
        return refusal_response(refusal)
    return Response(status_code=_CLIENT_CLOSED_REQUEST)


async def _read_body(http: Request, call: Call, limits: Limits, is_json: bool) -> bytes:
    def check(body_bytes: int) -> None:
        # JSON holds a clip in base64, at four characters to three bytes.
        limits.check_clip_bytes(body_bytes * 3 // 4 - _JSON_ENVELOPE_BYTES if is_json else body_bytes)

    check(int(http.headers.get("content-length", 0)))
    body, chunks = bytearray(), http.stream()
    try:
        while chunk := await call.transfer_piece(anext(chunks, b"")):
            body += chunk
            check(len(body))
    except ClientDisconnect as error:
        raise CallerGone from error
    return bytes(body)


async def _while_connected(http: Request, work: Awaitable[bytes]) -> bytes:
    """Cancels the work if the caller hangs up, which is the only event left once the body has been read."""
    working, hung_up = asyncio.ensure_future(work), asyncio.ensure_future(http.receive())
    try:
        await asyncio.wait([working, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise CallerGone
        return working.result()
    finally:
        working.cancel()
        hung_up.cancel()
