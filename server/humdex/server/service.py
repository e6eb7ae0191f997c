"""What gRPC and HTTP share around each call: the token, admission, worker threads, metrics and the log line."""

import asyncio
import hmac
import logging
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from humdex.api.searcher import Searcher
from humdex.api.stream_session import StreamSession
from humdex.errors.cancellation import CallerGone
from humdex.errors.refusal import Reason, Refusal
from humdex.server.limits import Limits
from humdex.server.metrics import Metrics
from humdex.v1 import search_pb2 as pb

__all__ = ["Call", "Caller", "CallerGone", "Service"]

Result = TypeVar("Result")
log = logging.getLogger("humdex")

_REQUEST_ID_CHARACTERS = 128


@dataclass(frozen=True)
class Caller:
    interface: str
    authorization: str = field(default="", repr=False)
    request_id: str = ""


class Call:
    """One admitted call. It stays with the index generation that it began on."""

    def __init__(self, searcher: Searcher, limits: Limits, workers: ThreadPoolExecutor) -> None:
        self.ranking: pb.SearchResponse | None = None
        self._searcher, self._limits, self._workers = searcher, limits, workers
        self._abandoned = False

    async def receive(self, upload: Awaitable[Result]) -> Result:
        return await _within(self._limits.upload_seconds, upload, "the request did not arrive")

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
        idle_seconds = self._limits.idle_seconds

        async def converse() -> None:
            first = await _within(idle_seconds, read(), "no config arrived")
            if first is None or not first.HasField("config"):
                raise Refusal(Reason.BAD_FIELD, "the first message of a stream must hold config")
            session = StreamSession(self._searcher, first.config)
            while (message := await _within(idle_seconds, read(), "no audio arrived")) is not None:
                if not message.HasField("audio"):
                    raise Refusal(Reason.BAD_FIELD, "each message after the first must hold audio")
                audio = message.audio
                response = session.feed(audio) if session.is_quick(audio) else await self._compute(session.feed, audio)
                await _within(idle_seconds, write(response), "the responses were not read")
            response = await self._compute(session.finish)
            self.ranking = response.ranking
            await _within(idle_seconds, write(response), "the responses were not read")

        # Without this, a trickle of audio could hold its place for ever.
        await _within(self._limits.clip_seconds + 2 * idle_seconds, converse(), "the stream did not end")

    def close(self) -> None:
        """A failed call can linger until the garbage collector runs, and must not keep an old index mapped."""
        del self._searcher

    async def _compute(self, work: Callable[..., Result], *arguments: object) -> Result:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._workers, work, *arguments)
        except asyncio.CancelledError:
            self._abandoned = True  # Waiting work has been dropped; running work ends at its next checkpoint.
            raise

    def _checkpoint(self) -> None:
        if self._abandoned:
            raise CallerGone


async def _within(seconds: float, step: Awaitable[Result], complaint: str) -> Result:
    try:
        async with asyncio.timeout(seconds):
            return await step
    except TimeoutError:
        raise Refusal(Reason.IDLE, f"{complaint} within {seconds:g} seconds") from None


class Service:
    """Lives on one event loop, which is why its counts need no lock."""

    def __init__(self, searcher: Searcher, limits: Limits, token: str | None = None) -> None:
        self.limits = limits
        self.metrics = Metrics()
        self.use(searcher)
        self._token = token
        self._workers = ThreadPoolExecutor(self.limits.workers, "humdex-search")
        self._most_open = {"search": self.limits.searches, "stream": self.limits.streams, "lookup": self.limits.lookups}
        self._open = dict.fromkeys(self._most_open, 0)
        for kind in self._open:
            self.metrics.open_calls.labels(kind).set_function(partial(self._open.__getitem__, kind))

    def use(self, searcher: Searcher) -> None:
        """New calls go to this searcher."""
        self.searcher = searcher
        self.metrics.index.info({"generation": searcher.index.generation})
        self.metrics.songs.set(len(searcher.index.songs))

    def close(self) -> None:
        self._workers.shutdown(wait=False, cancel_futures=True)

    @asynccontextmanager
    async def call(self, rpc: str, caller: Caller) -> AsyncIterator[Call]:
        """Enter it before reading the request, so that a refused call costs no memory. It raises only Refusal."""
        began, outcome = time.perf_counter(), "OK"
        generation, call = self.searcher.index.generation, Call(self.searcher, self.limits, self._workers)
        try:
            self._check_token(caller.authorization)
            kind = self._admit(rpc)
            try:
                yield call
            except BaseException as error:
                # The error is in a reference cycle, so its frames would hold the clip until the garbage collector ran.
                traceback.clear_frames(error.__traceback__)
                raise
            finally:
                self._open[kind] -= 1
        except Refusal as refusal:
            outcome = refusal.reason.name
            raise
        except CallerGone:
            outcome = "CANCELLED"
        except asyncio.CancelledError:
            outcome = "CANCELLED"
            raise
        except Exception as error:
            outcome = Reason.INTERNAL.name
            log.exception("failed", extra={"fields": {"rpc": rpc}})
            # The error's own text could name a path on this machine.
            raise Refusal(Reason.INTERNAL, "the server failed on this request; its log has the details") from error
        finally:
            self._record(rpc, caller, outcome, time.perf_counter() - began, generation, call.ranking)
            call.close()

    def note_refusal(self, caller: Caller, refusal: Refusal) -> None:
        """Counts and logs a request that was turned away before it became a call."""
        self._record("", caller, refusal.reason.name, 0.0, self.searcher.index.generation, None)

    def _check_token(self, authorization: str) -> None:
        if self._token is None:
            return
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal(Reason.BAD_TOKEN, "this server needs a token, sent as 'authorization: Bearer TOKEN'")
        if not hmac.compare_digest(token.strip().encode(errors="backslashreplace"), self._token.encode()):
            raise Refusal(Reason.BAD_TOKEN, "the token is not the one that this server was started with")

    def _admit(self, rpc: str) -> str:
        kind = {"Search": "search", "StreamSearch": "stream"}.get(rpc, "lookup")
        if self._open[kind] >= self._most_open[kind]:
            if kind == "stream":
                raise Refusal(Reason.TOO_MANY_STREAMS, "too many people are humming at once: try again in a moment")
            raise Refusal(Reason.OVERLOADED, "the server is busy: try again in a moment")
        self._open[kind] += 1
        return kind

    def _record(
        self, rpc: str, caller: Caller, outcome: str, seconds: float, generation: str, ranking: pb.SearchResponse | None
    ) -> None:
        """Neither the query nor the song that it found is written down."""
        self.metrics.requests.labels(caller.interface, rpc, outcome).inc()
        if outcome == "OK":
            self.metrics.request_seconds.labels(rpc).observe(seconds)
        fields: dict[str, object] = {
            "rpc": rpc,
            "interface": caller.interface,
            "outcome": outcome,
            "ms": round(1000 * seconds, 1),
            "generation": generation,
            "request_id": caller.request_id[:_REQUEST_ID_CHARACTERS],
        }
        if ranking is not None:
            confidence = ranking.matches[0].confidence if ranking.matches else 0.0
            self.metrics.confidence.observe(confidence)
            fields |= {"method": ranking.method, "confidence": round(confidence, 3)}
        log.info("request", extra={"fields": fields})
