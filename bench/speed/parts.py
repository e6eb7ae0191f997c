"""The parts of the benchmark. Each yields the rows of one table, and its docstring is the table's caption."""

import functools
import http.client
import queue
import tempfile
import time
import wave
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import TypeVar
from urllib.parse import urlsplit

import faiss
import numpy as np

from bench.speed.processes import run, serving
from bench.speed.workbench import CLIP_SECONDS, REAL, Workbench
from humdex.api.opening import open_searcher
from humdex.api.responses import search_response
from humdex.audio.decoding import decode_file
from humdex.audio.tracker import PitchTracker
from humdex.client import Client, SearchError
from humdex.evaluation.measures import Accuracy, rank_of
from humdex.indexer.index import open_index
from humdex.indexer.inspection.description import describe_index
from humdex.search.limits import QueryLimits
from humdex.search.query import Query
from humdex.search.results import Ranking
from humdex.v1.search_pb2 import SearchRequest

Item = TypeVar("Item")
Result = TypeVar("Result")
Rows = Iterator[dict[str, str | float]]

_SLOW_REPEATS = 3  # for what takes a whole process or a whole stream
_THROUGHPUT_SECONDS = 4


def index(bench: Workbench) -> Rows:
    """`humdex index` from nothing, with its kernels compiled; then again with nothing changed."""
    bench.index(bench.collections[0], afresh=True)
    for collection in bench.collections:
        folder = bench.index(collection, afresh=True)
        seconds, megabytes = bench.build_costs[collection]
        yield {
            "songs": bench.label(collection),
            "notes": len(open_index(folder).melodies.notes),
            "build s": seconds,
            "peak MB": megabytes,
            "disk MB": describe_index(folder).size_bytes / 1e6,
            "unchanged s": _timed(run, "index", bench.songs(collection), folder)[1] / 1000,
        }


def start(bench: Workbench) -> Rows:
    """Whole commands, in seconds, on a 15 s clip. The first search has an empty kernel cache."""
    for collection in bench.collections:
        folder, clip = bench.index(collection), bench.clips(collection, 15)[0]
        run("search", clip, "--index", folder)
        with serving(folder) as server:
            row: dict[str, str | float] = {
                "songs": bench.label(collection),
                "--help": _command_seconds("--help"),
                "serve, until ready": server.ready_seconds,
                "search --server": _command_seconds("search", clip, "--server", server.address),
                "search --index": _command_seconds("search", clip, "--index", folder),
                "first search --index": "",
            }
        if collection == REAL:
            with tempfile.TemporaryDirectory() as empty:
                cold = functools.partial(run, NUMBA_CACHE_DIR=empty)
                row["first search --index"] = _timed(cold, "search", clip, "--index", folder)[1] / 1000
        yield row


def stages(bench: Workbench) -> Rows:
    """Median milliseconds in each stage of a search, inside one process and on one core, for generated WAV clips."""

    def hear(samples: np.ndarray) -> Query:
        tracker = PitchTracker()
        tracker.feed(samples)
        return Query(tracker.track(), samples=samples)

    def encode(ranked: Ranking) -> bytes:
        return search_response(ranked, "").SerializeToString()

    for collection in bench.collections:
        searcher = open_searcher(bench.index(collection), QueryLimits())
        for seconds in CLIP_SECONDS:
            times = []
            for clip in bench.clips(collection, seconds):
                samples, decoding = _timed(decode_file, clip.read_bytes(), searcher.engine.limits)
                query, tracking = _timed(hear, samples)
                ranked, ranking = _timed(searcher.engine.rank, query)
                times.append((decoding, tracking, ranking, _timed(encode, ranked)[1]))
            medians = dict(zip(("decode", "pitch", "rank", "encode"), np.median(times, axis=0).tolist(), strict=True))
            yield {"songs": bench.label(collection), "clip s": seconds, **medians}


def interfaces(bench: Workbench) -> Rows:
    """Median milliseconds for a generated WAV clip. A stream sends each 0.1 s once the one before is answered."""
    for collection in bench.collections:
        with serving(bench.index(collection), http=True) as server, Client(server.address) as client:
            for seconds in CLIP_SECONDS:
                connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
                clips = bench.clips(collection, seconds)
                files, few = [clip.read_bytes() for clip in clips], clips[:_SLOW_REPEATS]
                streams = [_timed(_stream, client, clip) for clip in few]
                yield {
                    "songs": bench.label(collection),
                    "clip s": seconds,
                    "gRPC": _median_ms(client.search, files),
                    "HTTP": _median_ms(functools.partial(_post, connection), files),
                    "stream, whole": median(whole for _, whole in streams),
                    "stream, after the last audio": median(wait for wait, _ in streams),
                    "command line": _median_ms(functools.partial(run, "search", "--server", server.address), few),
                }
                connection.close()


def scale(bench: Workbench) -> Rows:
    """The labelled queries over gRPC, one at a time. A scan is an exact FAISS L1 search of a million 32-d vectors."""
    faiss.omp_set_num_threads(1)
    yardstick = faiss.IndexFlat(32, faiss.METRIC_L1)
    yardstick.add(np.random.default_rng(0).random((1_000_000, 32), np.float32))
    for collection in bench.collections[1:]:
        ranks, times, scans = [], [], []
        with serving(bench.index(collection)) as server, Client(server.address) as client:
            for number, (query, request) in enumerate(zip(bench.queries, bench.requests, strict=True)):
                paths, milliseconds = _timed(_ranked_paths, client, request)
                ranks.append(rank_of(paths, query.answers))
                times += [milliseconds] if paths else []
                if number % 8 == 0:  # among the searches, so that both meet the same noise
                    scans.append(_timed(yardstick.search, np.zeros((1, 32), np.float32), 1)[1])
            yield {
                "songs": bench.label(collection),
                **_accuracy(ranks),
                "p50 ms": median(times),
                "p99 ms": float(np.percentile(times, 99)),
                "p50 scans": median(times) / median(scans),
                "resident MB": server.resident_megabytes(),
            }


def throughput(bench: Workbench) -> Rows:
    """The labelled queries over gRPC from several callers, who share the machine with the server."""
    for collection in bench.collections[1:]:
        with serving(bench.index(collection)) as server, Client(server.address) as client:
            for callers in (1, 4, 16):
                cpu_before, began = server.cpu_seconds(), time.perf_counter()
                call = functools.partial(_call_until, began + _THROUGHPUT_SECONDS, client)
                shares = [bench.requests[first::callers] or bench.requests for first in range(callers)]
                with ThreadPoolExecutor(callers) as pool:
                    searches = sum(pool.map(call, shares))
                yield {
                    "songs": bench.label(collection),
                    "callers": callers,
                    "searches a second": searches / (time.perf_counter() - began),
                    "server's cores in use": (server.cpu_seconds() - cpu_before) / (time.perf_counter() - began),
                }


def baseline(bench: Workbench) -> Rows:
    """humdex over gRPC against librosa's pYIN and subsequence DTW over every song, on the same recordings."""
    from bench.speed.library_baseline import LibrarySearch

    pairs = zip(bench.queries, bench.requests, strict=True)
    audio = [(query, request) for query, request in pairs if request.HasField("audio_file")]
    sample = audio[:: max(len(audio) // bench.baseline_queries, 1)][: bench.baseline_queries]
    if not sample:
        raise ValueError("the baseline needs queries that are recordings")
    real = open_index(bench.index(REAL))
    with serving(bench.index(REAL)) as server, Client(server.address) as client:
        ours = [_timed(_ranked_paths, client, request) for _, request in sample]
    library = LibrarySearch(real.melodies)

    def library_paths(clip: Path) -> list[str]:
        return [real.songs[song].path for song in library.rank(str(clip))[:20]]

    theirs = [_timed(library_paths, query.clip) for query, _ in sample]
    for name, results in {"humdex": ours, "librosa": theirs}.items():
        p50_ms = median(milliseconds for _, milliseconds in results)
        yield {
            "system": name,
            "songs": bench.label(REAL),
            **_accuracy(
                [rank_of(paths, query.answers) for (paths, _), (query, _) in zip(results, sample, strict=True)]
            ),
            "p50 ms": p50_ms,
            "times humdex's": p50_ms / median(milliseconds for _, milliseconds in ours),
        }


PARTS = {part.__name__: part for part in (index, start, stages, interfaces, scale, throughput, baseline)}


def _timed(work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """The result, and the milliseconds that it took."""
    began = time.perf_counter()
    return work(*arguments), 1000 * (time.perf_counter() - began)


def _median_ms(work: Callable[[Item], object], items: Iterable[Item]) -> float:
    return median(_timed(work, item)[1] for item in items)


def _command_seconds(*arguments: object) -> float:
    return median(_timed(run, *arguments)[1] for _ in range(_SLOW_REPEATS)) / 1000


def _accuracy(ranks: list[float]) -> dict[str, str | float]:
    accuracy = Accuracy.of(ranks)
    return {"queries": accuracy.queries, "top-1": f"{accuracy.top1:.3f}", "top-10": f"{accuracy.top10:.3f}"}


def _ranked_paths(client: Client, request: SearchRequest) -> list[str]:
    """Empty for a query that is refused as unusable."""
    try:
        return [match.song.path for match in client.send(request).matches]
    except SearchError as error:
        if error.code.name != "INVALID_ARGUMENT":
            raise
        return []


def _call_until(deadline: float, client: Client, requests: list[SearchRequest]) -> int:
    calls = 0
    while time.perf_counter() < deadline:
        _ranked_paths(client, requests[calls % len(requests)])
        calls += 1
    return calls


def _post(connection: http.client.HTTPConnection, clip: bytes) -> None:
    connection.request("POST", "/v1/search", clip)
    response = connection.getresponse()
    body = response.read()
    if response.status != http.HTTPStatus.OK:
        raise RuntimeError(f"POST /v1/search gave {response.status}: {body!r}")


def _stream(client: Client, clip: Path) -> float:
    """The milliseconds from the last audio to the final ranking."""
    outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    with wave.open(str(clip)) as audio:
        rate_hz = audio.getframerate()
        outbox.put(audio.readframes(rate_hz // 10))
        sent = time.perf_counter()
        for response in client.stream(iter(outbox.get, b""), sample_rate_hz=rate_hz):
            if not response.final:
                outbox.put(chunk := audio.readframes(rate_hz // 10))
                sent = time.perf_counter() if chunk else sent
    return 1000 * (time.perf_counter() - sent)
