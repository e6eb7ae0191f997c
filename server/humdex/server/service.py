"""Takes each call, from gRPC or HTTP, from its admission to its line in the log."""

import asyncio
import logging
import time
import traceback
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from humdex.api.searcher import Searcher
from humdex.errors.cancellation import CallerGone
from humdex.errors.refusal import Reason, Refusal
from humdex.server.admission import Places, check_token
from humdex.server.call import Call
from humdex.server.limits import Limits
from humdex.server.metrics import Metrics
from humdex.v1 import search_pb2 as pb

log = logging.getLogger("humdex")

_REQUEST_ID_CHARACTERS = 128


@dataclass(frozen=True)
class Caller:
    interface: str
    authorization: str = field(default="", repr=False)
    request_id: str = ""


class Service:
    def __init__(self, searcher: Searcher, limits: Limits, token: str | None = None) -> None:
        self.limits = limits
        self.metrics = Metrics()
        self.use(searcher)
        self._token = token
        self._workers = ThreadPoolExecutor(self.limits.workers, "humdex-search")
        self._places = Places(limits)
        for kind, calls in self._places.taken.items():
            self.metrics.open_calls.labels(kind).set_function(calls.__len__)

    def use(self, searcher: Searcher) -> None:
        """New calls go to this searcher."""
        self.searcher = searcher
        self.metrics.index.info({"generation": searcher.index.generation})
        self.metrics.songs.set(len(searcher.index.songs))

    def refuse_open_calls(self) -> None:
        for calls in self._places.taken.values():
            for call in calls:
                call.watchdog.interrupt(Refusal(Reason.STOPPING, "the server is stopping: try again in a moment"))

    def close(self) -> None:
        self._workers.shutdown(wait=False, cancel_futures=True)

    @asynccontextmanager
    async def call(self, rpc: str, caller: Caller) -> AsyncIterator[Call]:
        """Enter it before reading the request, so that a refused call costs no memory. It raises only Refusal."""
        began, outcome = time.perf_counter(), "OK"
        generation, call = self.searcher.index.generation, Call(self.searcher, self.limits, self._workers)
        try:
            check_token(caller.authorization, self._token)
            try:
                async with self._places.held(rpc, call), call.watchdog.watching():
                    yield call
            except BaseException as error:
                # The error is in a reference cycle, so its frames would hold the clip until the garbage collector ran.
                traceback.clear_frames(error.__traceback__)
                raise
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
