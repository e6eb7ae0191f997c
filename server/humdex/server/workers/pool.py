"""Keeps as many worker processes as the calls need, and lends them out."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from humdex.errors.refusal import Reason, Refusal
from humdex.server.limits import Limits
from humdex.server.workers.interface import OnNotice
from humdex.server.workers.template import Load, Template
from humdex.server.workers.worker import Worker, in_background

if TYPE_CHECKING:
    from humdex.v1 import search_pb2 as pb

log = logging.getLogger("humdex")

_SPARE_SECONDS = 60.0  # an idle worker is kept for this long, and the first for ever
_FORK_RETRY_SECONDS = 0.5


class Pool:
    info: pb.GetInfoResponse  # of the current workers, once `refresh` has returned

    def __init__(self, index_dir: Path, limits: Limits) -> None:
        self._index_dir, self._limits = index_dir, limits
        self._template, self._generation = Template(), ""  # "" until this template has given a worker
        self.current: list[Worker] = []  # the oldest first, and it is lent first, so that the others can fall idle
        self._replaced: set[Worker] = set()  # of earlier generations, until their calls end
        self._asking = asyncio.Lock()  # so that workers join in the order in which they were forked
        self._adding: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()
        self._has_no_index = False

    async def refresh(self, on_notice: OnNotice) -> None:
        self._drop_unwanted()
        async with self._asking:
            if self._template.is_gone:
                log.warning("the process that held the index has ended, so the index is loaded again")
                self._template.close()
                self._template, self._generation = Template(), ""
            try:
                load = Load(self._index_dir, self._limits, self._generation)
                self._admit(await self._template.new_worker(load, on_notice))
            finally:
                self._has_no_index = not self._generation
                self._changed.set()

    def idle_worker(self) -> Worker | None:
        return next((worker for worker in self.current if worker.is_idle and not worker.is_gone), None)

    async def wait_for(self, choose: Callable[[], Worker | None]) -> Worker:
        """Whichever comes first: a worker that is given back, or a new one."""
        while not (worker := choose()):
            if self._has_no_index and all(worker.is_gone for worker in self.current):
                raise Refusal(Reason.INTERNAL, "the server has lost its index; its log has the details")
            self._adding = self._adding or in_background(self._add_worker())
            self._changed.clear()
            await self._changed.wait()
        return worker

    def give_back(self, worker: Worker) -> None:
        worker.last_used = time.monotonic()
        if worker in self._replaced:
            self._drop_unwanted()
        self._changed.set()

    def process_ids(self) -> list[int]:
        return [self._template.pid, *(worker.greeting.pid for worker in (*self.current, *self._replaced))]

    def close(self) -> None:
        if self._adding:
            self._adding.cancel()
        for worker in (*self.current, *self._replaced):
            worker.close()
        self._template.close()

    async def _add_worker(self) -> None:
        try:
            async with self._asking:
                self._admit(await self._template.new_worker())
        except Exception as error:
            log.warning("cannot start a worker", extra={"fields": {"cause": str(error)}})
            await asyncio.sleep(_FORK_RETRY_SECONDS)
        finally:
            self._adding = None
            self._changed.set()

    def _admit(self, worker: Worker | None) -> None:
        if worker is None:
            return
        if worker.greeting.info.index_generation != self._generation:
            self._replaced.update(self.current)
            self.current, self.info = [], worker.greeting.info
            self._generation = self.info.index_generation
            self._drop_unwanted()
        self.current.append(worker)

    def _drop_unwanted(self) -> None:
        for worker in [worker for worker in self.current if worker.is_gone]:
            log.warning("a worker crashed or was killed", extra={"fields": {"pid": worker.greeting.pid}})
            self.current.remove(worker)
            worker.close()
        long_ago = time.monotonic() - _SPARE_SECONDS
        spare = [worker for worker in self.current[1:] if worker.last_used < long_ago]
        for worker in [worker for worker in (*spare, *self._replaced) if worker.is_idle]:
            (self._replaced if worker in self._replaced else self.current).remove(worker)
            worker.close()
