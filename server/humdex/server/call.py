"""One call's work, the same over gRPC and HTTP: waits for the caller within the limits, and computes on a worker."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from humdex.api.searcher import Searcher
from humdex.api.stream_session import StreamSession
from humdex.errors.cancellation import CallerGone
from humdex.errors.refusal import Reason, Refusal
from humdex.server.limits import Limits
from humdex.server.watchdog import Watchdog
from humdex.v1 import search_pb2 as pb

Result = TypeVar("Result")


class Call:
    """It stays with the index generation that it began on."""

    def __init__(self, searcher: Searcher, limits: Limits, workers: ThreadPoolExecutor) -> None:
        self.watchdog = Watchdog()
        self.ranking: pb.SearchResponse | None = None
        self.upload_silent_since: float | None = None  # None unless the request is still arriving
        self._searcher, self._limits, self._workers = searcher, limits, workers
        self._abandoned = False

    async def receive(self, upload: Awaitable[Result]) -> Result:
        self.upload_silent_since = time.monotonic()
        try:
            return await self.watchdog.within(self._limits.upload_seconds, upload, "the request did not arrive")
        finally:
            self.upload_silent_since = None

    async def receive_piece(self, piece: Awaitable[Result]) -> Result:
        """For use inside `receive`, where the transport shows a request as it arrives."""
        self.upload_silent_since = time.monotonic()
        return await self._before_idle(piece, "no more of the request arrived")

    async def search(self, request: pb.SearchRequest) -> pb.SearchResponse:
        self.ranking = await self._compute(self._searcher.search, request, self._checkpoint)
        return self.ranking

    async def get_melody(self, request: pb.GetMelodyRequest) -> pb.GetMelodyResponse:
        return await self._compute(self._searcher.get_melody, request)

    async def list_songs(self, request: pb.ListSongsRequest) -> pb.ListSongsResponse:
        return await self._compute(self._searcher.list_songs, request)

    async def get_info(self, request: pb.GetInfoRequest) -> pb.GetInfoResponse:
        return self._searcher.get_info(request)

    async def stream_search(
        self,
        read: Callable[[], Awaitable[pb.StreamSearchRequest | None]],
        write: Callable[[pb.StreamSearchResponse], Awaitable[None]],
    ) -> None:
        """`read` gives None when the caller has sent everything."""

        async def converse() -> None:
            first = await self._before_idle(read(), "no config arrived")
            if first is None or not first.HasField("config"):
                raise Refusal(Reason.BAD_FIELD, "the first message of a stream must hold config")
            session = StreamSession(self._searcher, first.config)
            while (message := await self._before_idle(read(), "no audio arrived")) is not None:
                if not message.HasField("audio"):
                    raise Refusal(Reason.BAD_FIELD, "each message after the first must hold audio")
                audio = message.audio
                response = session.feed(audio) if session.is_quick(audio) else await self._compute(session.feed, audio)
                await self._before_idle(write(response), "the responses were not read")
            response = await self._compute(session.finish)
            self.ranking = response.ranking
            await self._before_idle(write(response), "the responses were not read")

        # Without this, a trickle of audio could hold its place for ever.
        seconds = self._limits.clip_seconds + 2 * self._limits.idle_seconds
        await self.watchdog.within(seconds, converse(), "the stream did not end")

    def close(self) -> None:
        """A failed call can linger until the garbage collector runs, and must not keep an old index in memory."""
        del self._searcher

    def _before_idle(self, step: Awaitable[Result], complaint: str) -> Awaitable[Result]:
        return self.watchdog.within(self._limits.idle_seconds, step, complaint)

    async def _compute(self, work: Callable[..., Result], *arguments: object) -> Result:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._workers, work, *arguments)
        except asyncio.CancelledError:
            self._abandoned = True  # Waiting work has been dropped; running work ends at its next checkpoint.
            raise

    def _checkpoint(self) -> None:
        if self._abandoned:
            raise CallerGone
