"""A server under several callers, who share the machine with it."""

import itertools
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import faiss
import grpc
import numpy as np

from bench.papers.material import request_for
from bench.speed.processes import serving
from bench.speed.timing import timed
from bench.tables import Row
from humdex.client import Client, SearchError
from humdex.evaluation.queries import LabelledQuery
from humdex.v1.search_pb2 import SearchRequest

_CALLERS = 1, 4, 16
_FORKING_SECONDS = 1  # a server adds workers once calls overlap


def rows(index_dir: Path, queries: Sequence[LabelledQuery], seconds: float) -> Iterator[Row]:
    requests, scan_ms = [request_for(query) for query in queries], _scan_ms()
    with serving(index_dir) as server, Client(server.address) as client:
        print(f"{client.info().songs:,} songs, ready in {server.ready_seconds:.1f} s. A scan takes {scan_ms:.1f} ms.\n")
        for callers in _CALLERS:
            _call_for(_FORKING_SECONDS, callers, client, requests)
            cpu_before = server.cpu_seconds()
            times, whole_ms = timed(_call_for, seconds, callers, client, requests)
            yield {
                "Callers": callers,
                "Searches a second": 1000 * len(times) / whole_ms,
                "p50 ms": median(times),
                "p99 ms": float(np.percentile(times, 99)),
                "Server's cores in use": 1000 * (server.cpu_seconds() - cpu_before) / whole_ms,
                "Resident MB": server.resident_megabytes(),
            }


def _scan_ms() -> float:
    """One exact L1 search of a million 32-dimensional vectors: a yardstick for the machine."""
    faiss.omp_set_num_threads(1)
    flat = faiss.IndexFlat(32, faiss.METRIC_L1)
    flat.add(np.random.default_rng(0).random((1_000_000, 32), np.float32))
    return median(timed(flat.search, np.zeros((1, 32), np.float32), 1)[1] for _ in range(15))


def _call_for(seconds: float, callers: int, client: Client, requests: Sequence[SearchRequest]) -> list[float]:
    """The milliseconds of each search. The callers take turns through one list, so any number of them ask the same."""
    deadline, turns = time.perf_counter() + seconds, itertools.cycle(requests)

    def call(_: int) -> list[float]:
        times = []
        while time.perf_counter() < deadline:
            times.append(timed(_search, client, next(turns))[1])
        return times

    with ThreadPoolExecutor(callers) as pool:
        return [milliseconds for times in pool.map(call, range(callers)) for milliseconds in times]


def _search(client: Client, request: SearchRequest) -> None:
    try:
        client.send(request, limit=20)
    except SearchError as error:
        if error.code != grpc.StatusCode.INVALID_ARGUMENT:
            raise
