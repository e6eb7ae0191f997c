"""What a server tells Prometheus."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, Metric, ProcessCollector

from humdex.v1 import search_pb2 as pb

_SECONDS_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_CONFIDENCE_BUCKETS = (0.2, 0.5, 0.8, 0.95)


class _AllProcesses(ProcessCollector):
    """The usual `process_*` metrics, with the CPU time and memory of the whole server."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._totals: dict[str, float] = {}
        super().__init__(registry=registry)

    def measure(self, other_processes: Sequence[int]) -> None:
        """It takes milliseconds for each process, so it is not part of `collect`, which runs on the event loop."""
        if not other_processes:
            return
        cpu_seconds = resident_bytes = 0.0
        for pid in (os.getpid(), *other_processes):
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                cpu_seconds += sum(process.cpu_times()[:4])  # its own, and that of its children who have ended
                resident_bytes += process.memory_full_info().pss  # a shared page counts once
        # A worker that is just ending is missed, and a counter must not fall.
        cpu_seconds = max(cpu_seconds, self._totals.get("process_cpu_seconds_total", 0.0))
        self._totals = {"process_cpu_seconds_total": cpu_seconds, "process_resident_memory_bytes": resident_bytes}

    def collect(self) -> Iterable[Metric]:
        for family in super().collect():
            family.samples = [each._replace(value=self._totals.get(each.name, each.value)) for each in family.samples]
            yield family


class Metrics:
    """Label values come from the server's own short lists, never from a caller."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.processes = _AllProcesses(registry)
        self.requests = Counter(
            "humdex_requests", "Finished calls.", ["interface", "rpc", "outcome"], registry=registry
        )
        self.request_seconds = Histogram(
            "humdex_request_seconds", "Time of answered calls.", ["rpc"], buckets=_SECONDS_BUCKETS, registry=registry
        )
        self.confidence = Histogram(
            "humdex_confidence", "Confidence of first matches.", buckets=_CONFIDENCE_BUCKETS, registry=registry
        )
        self.open_calls = Gauge("humdex_open_calls", "Calls in progress.", ["kind"], registry=registry)
        self.index = Info("humdex_index", "The generation being served.", registry=registry)
        self.songs = Gauge("humdex_songs", "Songs being served.", registry=registry)
        self.index_stale = Gauge("humdex_index_stale", "1 while the newest index cannot be loaded.", registry=registry)

    def note_index(self, info: pb.GetInfoResponse) -> None:
        self.index.info({"generation": info.index_generation})
        self.songs.set(info.songs)
