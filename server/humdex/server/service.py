"""Takes each call, from gRPC or HTTP, from its admission to its line in the log."""

import asyncio
import logging
import secrets
import time
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from humdex.errors.cancellation import CallerGone
from humdex.errors.refusal import Reason, Refusal
from humdex.server.admission import Places, check_token
from humdex.server.call import Call
from humdex.server.metrics import Metrics
from humdex.server.settings import Settings
from humdex.server.workers.interface import Workers
from humdex.server.workers.jobs import Answer, Encode

log = logging.getLogger("humdex")

_REQUEST_ID_CHARACTERS = 128


@dataclass(frozen=True)
class Caller:
    interface: str  # grpc, http or guest
    authorization: str = field(default="", repr=False)
    request_id: str = ""


class Service:
    def __init__(self, workers: Workers, settings: Settings) -> None:
        self.workers, self._settings, self.limits = workers, settings, settings.limits
        self.metrics = Metrics()
        self.metrics.note_index(workers.info)
        self._guest_token = secrets.token_urlsafe(16)
        self._places = Places(self.limits)
        for kind, calls in self._places.taken.items():
            self.metrics.open_calls.labels(kind).set_function(calls.__len__)

    def token_for(self, interface: str) -> str | None:
        """Guests have their own, which opens no other port."""
        return self._guest_token if interface == "guest" else self._settings.token

    def refuse_open_calls(self) -> None:
        for calls in self._places.taken.values():
            for call in calls:
                call.watchdog.interrupt(Refusal(Reason.STOPPING, "the server is stopping: try again in a moment"))

    @asynccontextmanager
    async def call(self, rpc: str, caller: Caller, encode: Encode) -> AsyncIterator[Call]:
        """Enter it before reading the request, so that a refused call costs no memory. It raises only Refusal."""
        began, outcome = time.perf_counter(), "OK"
        call = Call(self.workers, self._settings, encode)
        try:
            check_token(caller.authorization, self.token_for(caller.interface))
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
            self._record(rpc, caller, outcome, time.perf_counter() - began, call.answer)

    def note_refusal(self, caller: Caller, refusal: Refusal) -> None:
        """Counts and logs a request that was turned away before it became a call."""
        self._record("", caller, refusal.reason.name, 0.0, Answer(b"", self.workers.info.index_generation))

    def _record(self, rpc: str, caller: Caller, outcome: str, seconds: float, answer: Answer) -> None:
        """Neither the query nor the song that it found is written down."""
        self.metrics.requests.labels(caller.interface, rpc, outcome).inc()
        if outcome == "OK":
            self.metrics.request_seconds.labels(rpc).observe(seconds)
        fields: dict[str, object] = {
            "rpc": rpc,
            "interface": caller.interface,
            "outcome": outcome,
            "ms": round(1000 * seconds, 1),
            "generation": answer.generation,
            "request_id": caller.request_id[:_REQUEST_ID_CHARACTERS],
        }
        if answer.method:
            self.metrics.confidence.observe(answer.confidence)
            fields |= {"method": answer.method, "confidence": round(answer.confidence, 3)}
        # Just after the answer has left, since writing the line takes as long as the hand-over to a worker.
        asyncio.get_running_loop().call_soon(partial(log.info, "request", extra={"fields": fields}))
