"""Who may call, and how many at a time."""

import asyncio
import hmac
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from humdex.errors.refusal import Reason, Refusal
from humdex.server.call import Call
from humdex.server.limits import Limits

# On a full server, an upload that has been silent for this long gives up its place. Less would turn away callers who
# only lost a packet, and more would keep others waiting for longer.
_STALL_SECONDS = 1.0
_POLL_SECONDS = 0.02


def check_token(authorization: str, token: str | None) -> None:
    if token is None:
        return
    scheme, _, offered = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal(Reason.BAD_TOKEN, "this server needs a token, sent as 'authorization: Bearer TOKEN'")
    if not hmac.compare_digest(offered.strip().encode(errors="backslashreplace"), token.encode()):
        raise Refusal(Reason.BAD_TOKEN, "the token is not the one that this server was started with")


class Places:
    """The open calls of each kind. Lives on one event loop, which is why it needs no lock."""

    def __init__(self, limits: Limits) -> None:
        self._most = {"search": limits.searches, "stream": limits.streams, "lookup": limits.lookups}
        self.taken: dict[str, set[Call]] = {kind: set() for kind in self._most}

    @asynccontextmanager
    async def held(self, rpc: str, call: Call) -> AsyncIterator[None]:
        kind = {"Search": "search", "GetRecording": "search", "StreamSearch": "stream"}.get(rpc, "lookup")
        await self._make_room(kind)
        self.taken[kind].add(call)
        try:
            yield
        finally:
            self.taken[kind].discard(call)

    async def _make_room(self, kind: str) -> None:
        """Waits only while some upload has been silent since this call came, to see whether it has stalled."""
        taken, came = self.taken[kind], time.monotonic()
        while len(taken) >= self._most[kind]:
            if kind == "stream":
                raise Refusal(Reason.TOO_MANY_STREAMS, "too many people are humming at once: try again in a moment")
            silent_since = {call: since for call in taken if (since := call.upload_silent_since) and since <= came}
            if not silent_since:
                raise Refusal(Reason.OVERLOADED, "the server is busy: try again in a moment")
            upload = min(silent_since, key=silent_since.__getitem__)
            if time.monotonic() - silent_since[upload] < _STALL_SECONDS:
                await asyncio.sleep(_POLL_SECONDS)
            else:
                taken.remove(upload)
                message = "the server is busy, and this request was slow to arrive: try again in a moment"
                upload.watchdog.interrupt(Refusal(Reason.OVERLOADED, message))
