"""Makes a moment with no call on its way, in which a gRPC server can stop without losing one.

gRPC cancels calls that reach it between the start of its shutdown and the callers' hearing of it. Busy callers send
their next call when they get an answer, so holding the answers back for a moment closes that gap.
"""

import asyncio
from collections.abc import Coroutine
from typing import Any

_QUIET_SECONDS = 0.15
_MOST_WAITS = 7  # callers who never wait for answers would otherwise delay the stop for ever


class AnswerGate:
    def __init__(self) -> None:
        self.arrivals = 0
        self.open = asyncio.Event()
        self.open.set()

    async def stop_between_calls(self, stop: Coroutine[Any, Any, None]) -> None:
        self.open.clear()
        for _ in range(_MOST_WAITS):
            arrivals = self.arrivals
            await asyncio.sleep(_QUIET_SECONDS)
            if self.arrivals == arrivals:
                break
        asyncio.get_running_loop().call_later(_QUIET_SECONDS, self.open.set)  # once callers have been told
        await stop
