"""One call's work, the same over gRPC and HTTP: waits for the caller within the limits, and computes on a worker."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from humdex.errors.refusal import Reason, Refusal
from humdex.server.settings import Settings
from humdex.server.watchdog import Watchdog
from humdex.server.workers import jobs
from humdex.server.workers.interface import Workers
from humdex.server.workers.jobs import Answer, Encode, Job
from humdex.v1 import search_pb2 as pb

Result = TypeVar("Result")


class Call:
    """Its answers are the bytes that `encode` makes of the API's responses."""

    def __init__(self, workers: Workers, settings: Settings, encode: Encode) -> None:
        self.watchdog = Watchdog()
        self.answer = Answer(b"", workers.info.index_generation)  # the latest, for the log
        self.upload_silent_since: float | None = None  # None unless a transfer is under way
        self._workers, self._limits, self._encode = workers, settings.limits, encode
        self._recordings = settings.recordings

    async def transfer(self, upload: Awaitable[Result]) -> Result:
        """For a request that is arriving, or a large response that is leaving."""
        self.upload_silent_since = time.monotonic()
        try:
            return await self.watchdog.within(self._limits.upload_seconds, upload, "the request did not arrive")
        finally:
            self.upload_silent_since = None

    async def transfer_piece(self, piece: Awaitable[Result]) -> Result:
        """For use inside `transfer`, where the transport shows its progress."""
        self.upload_silent_since = time.monotonic()
        return await self._before_idle(piece, "no more of the request arrived")

    async def search(self, read: Callable[[], pb.SearchRequest]) -> bytes:
        """`read` is called by the worker, so it must be fit to pickle."""
        return await self._compute(partial(jobs.search, read, self._encode))

    async def get_melody(self, request: pb.GetMelodyRequest) -> bytes:
        return await self._compute(partial(jobs.get_melody, request, self._encode))

    async def list_songs(self, request: pb.ListSongsRequest) -> bytes:
        return await self._compute(partial(jobs.list_songs, request, self._encode))

    async def get_info(self, request: pb.GetInfoRequest) -> bytes:
        info = pb.GetInfoResponse(serves_recordings=self._recordings is not None)
        info.MergeFrom(self._workers.info)
        return self._encode(info)

    async def get_recording(self, path: str, start_seconds: float, seconds: float) -> bytes:
        """A WAV file."""
        if self._recordings is None:
            raise Refusal(Reason.SONG_NOT_FOUND, "this server gives out no audio: it was started without --recordings")
        return await self._compute(partial(jobs.get_recording, self._recordings, path, start_seconds, seconds))

    async def stream_search(
        self,
        read: Callable[[], Awaitable[pb.StreamSearchRequest | None]],
        write: Callable[[bytes], Awaitable[None]],
    ) -> None:
        """`read` gives None when the caller has sent everything."""

        async def converse() -> None:
            first = await self._before_idle(read(), "no config arrived")
            if first is None or not first.HasField("config"):
                raise Refusal(Reason.BAD_FIELD, "the first message of a stream must hold config")
            async with self._workers.stream(first.config, self._encode) as feed:

                async def answer(audio: bytes | None) -> None:
                    self.answer = await feed(audio)
                    await self._before_idle(write(self.answer.body), "the responses were not read")

                while (message := await self._before_idle(read(), "no audio arrived")) is not None:
                    if not message.HasField("audio"):
                        raise Refusal(Reason.BAD_FIELD, "each message after the first must hold audio")
                    await answer(message.audio)
                await answer(None)

        # Without this, a trickle of audio could hold its place for ever.
        seconds = self._limits.clip_seconds + 2 * self._limits.idle_seconds
        await self.watchdog.within(seconds, converse(), "the stream did not end")

    def _before_idle(self, step: Awaitable[Result], complaint: str) -> Awaitable[Result]:
        return self.watchdog.within(self._limits.idle_seconds, step, complaint)

    async def _compute(self, job: Job) -> bytes:
        self.answer = await self._workers.run(job)
        return self.answer.body
