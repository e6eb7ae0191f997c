"""Workers that are processes of their own, and so use every core. Linux only."""

from __future__ import annotations

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from humdex.music.cores import memory_limit_bytes
from humdex.server.limits import Limits
from humdex.server.workers import jobs
from humdex.server.workers.channel import ProcessGone
from humdex.server.workers.interface import Feed, OnNotice, Workers
from humdex.server.workers.jobs import Answer, Encode, Job
from humdex.server.workers.pool import Pool
from humdex.server.workers.worker import Worker, in_background

if TYPE_CHECKING:
    from humdex.v1 import search_pb2 as pb

log = logging.getLogger("humdex")

_WORKER_BYTES = 50_000_000  # of its own, on 10,000 arrangements
_WORKERS_SHARE_OF_MEMORY = 0.5  # of what the index leaves; the rest is for clips, and for the next generation


class WorkerProcesses(Workers):
    """Up to `limits.workers` of them compute single-answer calls, and as many again hold streams.

    A stream's state cannot move, so in a worker that also searched it would have to wait for someone's long clip.
    """

    def __init__(self, index_dir: Path, limits: Limits) -> None:
        self._pool, self._most = Pool(index_dir, limits), limits.workers
        self._computing: asyncio.Semaphore | None = None

    @property
    def info(self) -> pb.GetInfoResponse:
        return self._pool.info

    async def refresh(self, on_notice: OnNotice) -> None:
        await self._pool.refresh(on_notice)
        if self._computing is None:
            self._most = _as_many_as_fit(self._most, self._pool.current[0].greeting.shared_bytes)
            self._computing = asyncio.Semaphore(self._most)

    async def run(self, job: Job) -> Answer:
        computing = self._computing
        assert computing, "no index is loaded"

        def give_back() -> None:
            worker.has_call = False
            self._pool.give_back(worker)
            computing.release()

        await computing.acquire()
        try:
            worker = await self._pool.wait_for(self._pool.idle_worker)
        except BaseException:
            computing.release()
            raise
        worker.has_call = True
        return await worker.run(job, give_back)

    @asynccontextmanager
    async def stream(self, config: pb.StreamConfig, encode: Encode) -> AsyncIterator[Feed]:
        stream = _Stream(self._pool, self._most, config, encode)
        try:
            await stream.catch_up()
            yield stream.feed
        finally:
            in_background(stream.leave_worker())

    def process_ids(self) -> list[int]:
        return self._pool.process_ids()

    def close(self) -> None:
        self._pool.close()


def _as_many_as_fit(wanted: int, shared_bytes: int) -> int:
    room_bytes = _WORKERS_SHARE_OF_MEMORY * (memory_limit_bytes() - shared_bytes)
    fitting = max(1, int(room_bytes / (2 * _WORKER_BYTES)))  # one for searches, and one for streams
    if fitting < wanted:
        log.warning("the memory limit leaves room for fewer workers", extra={"fields": {"workers": fitting}})
    return min(wanted, fitting)


class _Stream:
    """Keeps its audio, so that it can begin again in another worker if its own ends while computing something else."""

    _numbers = itertools.count()

    def __init__(self, pool: Pool, most_workers: int, config: pb.StreamConfig, encode: Encode) -> None:
        self._pool, self._most_workers, self._config, self._encode = pool, most_workers, config, encode
        self._number = next(self._numbers)
        self._pieces: list[bytes | None] = []
        self._worker: Worker | None = None
        self._steps_done = 0  # by that worker: the opening, and then one for each piece

    async def feed(self, audio: bytes | None) -> Answer:
        self._pieces.append(audio)
        return await self.catch_up()

    async def catch_up(self) -> Answer:
        while True:
            if self._worker is None:
                self._worker, self._steps_done = await self._pool.wait_for(self._choose_worker), 0
                self._worker.streams += 1
            worker = self._worker
            await worker.turn.acquire()
            if worker.is_gone:
                worker.turn.release()
                await self.leave_worker()
                continue
            answer = await worker.run(self._next_step(), worker.turn.release)
            self._steps_done += 1
            if self._steps_done > len(self._pieces):
                return answer

    async def leave_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            try:
                await worker.turn.acquire()
                with suppress(ProcessGone):
                    await worker.run(partial(jobs.close_stream, self._number), worker.turn.release)
            finally:
                worker.streams -= 1
                self._pool.give_back(worker)

    def _next_step(self) -> Job:
        if self._steps_done == 0:
            return partial(jobs.open_stream, self._number, self._config)
        return partial(jobs.feed_stream, self._number, self._pieces[self._steps_done - 1], self._encode)

    def _choose_worker(self) -> Worker | None:
        streaming = [worker for worker in self._pool.current if worker.streams and not worker.is_gone]
        if len(streaming) < self._most_workers:
            return self._pool.idle_worker()
        return min(streaming, key=lambda worker: worker.streams)
