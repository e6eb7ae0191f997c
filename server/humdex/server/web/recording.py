"""A passage of an indexed recording, for the page to play."""

import socket
from contextlib import suppress

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from humdex.errors.refusal import Reason, Refusal, quoted
from humdex.server.call import Call
from humdex.server.encoding import to_json
from humdex.server.service import Service
from humdex.server.web.messages import caller_of, refusal_response

_DEFAULTS = {"path": "", "start_seconds": "0", "seconds": "15"}
_PIECE_BYTES = 64 * 2**10


async def get_recording(http: Request) -> Response:
    return _Recording()


class _Recording(Response):
    """Megabytes long, so it is sent while the call still holds its place, and under an upload's time limits."""

    _has_begun = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = Request(scope, receive)
        service: Service = http.app.state.service
        try:
            async with service.call("GetRecording", caller_of(http), to_json) as call:
                wav = await call.get_recording(*_passage(http.query_params))
                await call.transfer(self._send(wav, call, send))
        except Refusal as refusal:
            if not self._has_begun:
                return await refusal_response(refusal)(scope, receive, send)
            with suppress(OSError):
                scope["state"]["connection"].shutdown(socket.SHUT_RDWR)
            while (await receive())["type"] != "http.disconnect":  # or uvicorn would log an unfinished response
                pass

    async def _send(self, wav: bytes, call: Call, send: Send) -> None:
        self._has_begun = True
        self.headers.update({"Content-Type": "audio/wav", "Content-Length": str(len(wav)), "Cache-Control": "no-store"})
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        for start in range(0, len(wav), _PIECE_BYTES):
            end = start + _PIECE_BYTES
            piece = {"type": "http.response.body", "body": wav[start:end], "more_body": end < len(wav)}
            await call.transfer_piece(send(piece))


def _passage(parameters: QueryParams) -> tuple[str, float, float]:
    if unknown := sorted(parameters.keys() - _DEFAULTS.keys()):
        raise Refusal(Reason.BAD_FIELD, f"there is no parameter {quoted(unknown[0])}: use {', '.join(_DEFAULTS)}")
    fields = _DEFAULTS | dict(parameters)
    try:
        return fields["path"], float(fields["start_seconds"]), float(fields["seconds"])
    except ValueError:
        raise Refusal(Reason.BAD_FIELD, "start_seconds and seconds must be numbers") from None
