"""Ends a call from outside, with a refusal: when its caller is idle, or the server wants its place."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import TypeVar

from humdex.errors.refusal import Reason, Refusal

Result = TypeVar("Result")


class Watchdog:
    """A stream can wait a thousand times a second, so the waits share one timer, which is moved only when it fires."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._timeout = asyncio.timeout(None)
        self._refusal: Refusal | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._waits: list[tuple[float, float, str]] = []  # deadline, seconds and complaint of each nested wait

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """The other methods may be used only while this block runs."""
        try:
            async with self._timeout:
                yield
        except TimeoutError as error:
            if self._refusal is None:
                raise
            # The frames of the cancelled steps would hold their audio for as long as the refusal lives.
            error.__cause__ = error.__context__ = error.__traceback__ = None
            raise self._refusal from None
        finally:
            if self._timer:
                self._timer.cancel()

    def interrupt(self, refusal: Refusal) -> None:
        """Makes the watched block raise `refusal`, whatever it is waiting for."""
        if self._refusal is None:
            self._refusal = refusal
            self._timeout.reschedule(self._loop.time())

    async def within(self, seconds: float, step: Awaitable[Result], complaint: str) -> Result:
        deadline = self._loop.time() + seconds
        self._waits.append((deadline, seconds, complaint))
        self._wake_by(deadline)
        try:
            return await step
        finally:
            self._waits.pop()

    def _wake_by(self, deadline: float) -> None:
        if self._timer and self._timer.when() <= deadline:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_at(deadline, self._wake)

    def _wake(self) -> None:
        self._timer = None
        if not self._waits:
            return
        deadline, seconds, complaint = min(self._waits)
        if deadline <= self._loop.time():
            self.interrupt(Refusal(Reason.IDLE, f"{complaint} within {seconds:g} seconds"))
        else:
            self._wake_by(deadline)
