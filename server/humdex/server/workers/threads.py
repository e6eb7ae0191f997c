"""Workers inside this process: for a server within another program, and on systems where forking is not safe."""

import asyncio
import threading
import weakref
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

from humdex.api.opening import open_searcher
from humdex.api.searcher import Searcher
from humdex.api.stream_session import StreamSession
from humdex.errors.cancellation import CallerGone
from humdex.indexer.index import current_generation
from humdex.server.freed_memory import return_freed_memory
from humdex.server.limits import Limits
from humdex.server.workers import jobs
from humdex.server.workers.interface import Feed, OnNotice, Workers
from humdex.server.workers.jobs import Answer, Encode, Job
from humdex.v1 import search_pb2 as pb


class WorkerThreads(Workers):
    def __init__(self, index_dir: Path, limits: Limits, on_notice: OnNotice) -> None:
        self._index_dir, self._limits = index_dir, limits
        self._threads = ThreadPoolExecutor(limits.workers, "humdex-search")
        self._replaced: list[weakref.ref[Searcher]] = []  # each lives until its last call ends
        # For the whole process. A search's matrices are small, and other cores are better spent on other searches.
        threadpool_limits(1, "blas")
        self._use(open_searcher(index_dir, limits, on_notice))  # on the caller's thread, where Ctrl-C can end it
        return_freed_memory()

    @property
    def info(self) -> pb.GetInfoResponse:
        return self._info

    async def refresh(self, on_notice: OnNotice) -> None:
        if any(searcher() is None for searcher in self._replaced):
            self._replaced = [searcher for searcher in self._replaced if searcher()]
            await asyncio.to_thread(return_freed_memory)
        if await asyncio.to_thread(current_generation, self._index_dir) != self.searcher.index.generation:
            earlier = weakref.ref(self.searcher)
            self._use(await asyncio.to_thread(open_searcher, self._index_dir, self._limits, on_notice))
            self._replaced.append(earlier)

    async def run(self, job: Job) -> Answer:
        abandoned = threading.Event()

        def checkpoint() -> None:
            if abandoned.is_set():
                raise CallerGone

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, job, self.searcher, checkpoint)
        finally:
            abandoned.set()

    @asynccontextmanager
    async def stream(self, config: pb.StreamConfig, encode: Encode) -> AsyncIterator[Feed]:
        session, generation = StreamSession(self.searcher, config), self.searcher.index.generation

        async def feed(audio: bytes | None) -> Answer:
            step = session, audio, encode, generation
            if audio is not None and session.is_quick(audio):
                return jobs.feed(*step)
            return await asyncio.get_running_loop().run_in_executor(self._threads, jobs.feed, *step)

        yield feed

    def process_ids(self) -> list[int]:
        return []

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _use(self, searcher: Searcher) -> None:
        self.searcher: Searcher = searcher
        self._info = searcher.get_info(pb.GetInfoRequest())
