"""The front's hold on one worker process."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from humdex.server.workers.channel import Channel, ProcessGone
from humdex.server.workers.jobs import Answer, Job

if TYPE_CHECKING:
    from humdex.v1 import search_pb2 as pb

Result = TypeVar("Result")

_running: set[asyncio.Task[Any]] = set()  # An event loop holds its tasks only weakly.


class Greeting(NamedTuple):
    """A worker's first message."""

    pid: int
    info: pb.GetInfoResponse
    shared_bytes: int  # the template's resident memory


class Worker:
    def __init__(self, channel: Channel, greeting: Greeting) -> None:
        self._channel, self.greeting = channel, greeting
        self.has_call = False  # a single-answer call, which has the worker to itself
        self.streams = 0
        self.turn = asyncio.Lock()  # among its streams
        self.last_used = time.monotonic()

    @property
    def is_idle(self) -> bool:
        return not (self.has_call or self.streams)

    @property
    def is_gone(self) -> bool:
        return self._channel.is_closed

    async def run(self, job: Job, when_free: Callable[[], None]) -> Answer:
        """A cancelled call ends at once, but the worker is free only when it has noticed."""
        self._channel.send(job)
        try:
            outcome: Answer | Exception = await self._channel.receive()
        except asyncio.CancelledError:
            in_background(self._abandon_job()).add_done_callback(lambda _: when_free())
            raise
        except Exception as error:
            outcome = error
        when_free()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        self._channel.close()

    async def _abandon_job(self) -> None:
        self._channel.send(None)
        with suppress(ProcessGone):
            await self._channel.receive()


def in_background(work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    _running.add(task := asyncio.create_task(work))
    task.add_done_callback(_running.discard)
    return task
