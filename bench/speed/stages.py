"""Where the time of a search goes."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.speed.timing import timed
from bench.tables import Row
from humdex.api.opening import open_searcher
from humdex.api.responses import search_response
from humdex.audio.decoding import decode_channels
from humdex.errors.refusal import Refusal
from humdex.evaluation.queries import LabelledQuery
from humdex.search.limits import QueryLimits
from humdex.search.query_forms import from_samples
from humdex.search.results import Ranking

_STAGES = "Decode", "Track pitch", "Rank", "Write the response"


def rows(index_dir: Path, queries: Sequence[LabelledQuery]) -> Iterator[Row]:
    """Queries that are refused are left out."""
    engine, times = open_searcher(index_dir, QueryLimits()).engine, []
    cpu_timed = partial(timed, clock=time.process_time)
    with threadpool_limits(1):
        for labelled in queries:
            with suppress(Refusal):
                samples, decoding = cpu_timed(decode_channels, labelled.clip.read_bytes(), engine.limits)
                query, tracking = cpu_timed(from_samples, samples)
                ranked, ranking = cpu_timed(engine.rank, query)
                times.append((decoding, tracking, ranking, cpu_timed(_encode, ranked)[1]))
    for name, percentile in (("p50", 50), ("p99", 99)):
        by_stage = np.percentile(times, percentile, axis=0).tolist()
        yield {f"ms of CPU, {len(times)} hums": name, **dict(zip(_STAGES, by_stage, strict=True))}


def _encode(ranked: Ranking) -> bytes:
    return search_response(ranked, "").SerializeToString()
