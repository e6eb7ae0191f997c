"""StreamSearch over a WebSocket.

A text message is a StreamSearchRequest in JSON, a binary one is audio, and an empty text message ends the audio.
"""

import asyncio
import base64
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from humdex.errors.cancellation import CallerGone
from humdex.errors.refusal import Refusal, check_count
from humdex.server.encoding import from_json, to_json
from humdex.server.service import Service
from humdex.server.web.messages import caller_of, refusal_json
from humdex.v1 import search_pb2 as pb

_SUBPROTOCOL = "humdex.v1"
_TOKEN_PREFIX = "bearer."


async def stream_search(socket: WebSocket) -> None:
    service: Service = socket.app.state.service
    offered: list[str] = socket.scope["subprotocols"]

    async def read() -> pb.StreamSearchRequest | None:
        event = await socket.receive()
        if event["type"] == "websocket.disconnect":
            raise CallerGone
        if event.get("bytes") is not None:
            return pb.StreamSearchRequest(audio=event["bytes"])
        if not event["text"]:
            return None
        check_count(len(event["text"]), service.limits.text_characters, "characters: send audio as binary messages")
        return from_json(event["text"].encode(), pb.StreamSearchRequest(), service.limits)

    async def write(response: bytes) -> None:
        try:
            await socket.send_text(response.decode())
        except WebSocketDisconnect as error:
            raise CallerGone from error

    # A browser hides why a handshake failed, so a refusal is sent as a message instead.
    with suppress(WebSocketDisconnect, TimeoutError):
        await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in offered else None)
        try:
            async with service.call("StreamSearch", caller_of(socket, _authorization(offered)), to_json) as call:
                await call.stream_search(read, write)
                await socket.close()
        except Refusal as refusal:
            async with asyncio.timeout(service.limits.idle_seconds):  # The caller may have stopped reading.
                await socket.send_text(refusal_json(refusal).decode())
                await socket.close()


def _authorization(subprotocols: list[str]) -> str:
    """A browser cannot add a header to a WebSocket, and an address ends up in logs, so the token is a subprotocol."""
    for name in subprotocols:
        if name.startswith(_TOKEN_PREFIX):
            with suppress(ValueError):
                return "Bearer " + base64.urlsafe_b64decode(name.removeprefix(_TOKEN_PREFIX) + "==").decode()
    return ""
