"""Every method on every query set."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import grpc
import numpy as np
from threadpoolctl import threadpool_limits

from bench.papers.material import request_for, spread
from bench.papers.page import Page
from humdex.client import SearchError
from humdex.evaluation.measures import Accuracy, rank_of
from humdex.evaluation.queries import LabelledQuery, read_queries
from humdex.evaluation.run import CONFIDENT
from humdex.library import Library
from humdex.search.methods.registry import METHOD_NAMES


@dataclass(frozen=True)
class Outcome:
    accuracy: Accuracy
    milliseconds: list[float]  # of CPU, for the queries that were answered
    confident: int
    confidently_wrong: int

    def cells(self) -> list[str]:
        refused = str(self.accuracy.queries - len(self.milliseconds))
        if not self.milliseconds:
            return ["", "", refused, "", ""]
        return [
            *(f"{share * self.accuracy.queries:.0f}" for share in (self.accuracy.top1, self.accuracy.top10)),
            refused,
            f"{self.confident} ({self.confidently_wrong})",
            f"{median(self.milliseconds):.0f} / {np.percentile(self.milliseconds, 99):.0f}",
        ]


def run(index_dir: Path, collection: str, query_lists: Sequence[Path], most_clips: int, page: Page) -> None:
    with Library(index_dir) as library, threadpool_limits(1):
        songs = library.info().songs
        for method in METHOD_NAMES:  # a method's first search may build its tables
            _ask(library, method, read_queries(query_lists[0])[:1])
        outcomes = [
            {method: _ask(library, method, spread(read_queries(path), most_clips)) for method in METHOD_NAMES}
            for path in query_lists
        ]
    sets = [path.resolve().parent.name if path.stem == "queries" else path.stem for path in query_lists]
    page.table(
        f"methods-{collection}",
        f"Against `{collection}`, {songs:,} songs. Counts of queries; a refused one is a miss.",
        ["Set", "Queries", "Method", "First", "In the top 10", "Refused", "Confident (wrong)", "p50 / p99 ms of CPU"],
        (
            [name, str(outcome.accuracy.queries), f"`{method}`", *outcome.cells()]
            for name, by_method in zip(sets, outcomes, strict=True)
            for method, outcome in by_method.items()
            if outcome.milliseconds or method != "soundcompass"
        ),
    )
    with page.plot(f"methods-{collection}", "Top-1 and latency of each method on each set", panels=2) as (left, right):
        for place, method in enumerate(METHOD_NAMES):
            bars, mine = np.arange(len(sets)) + 0.2 * (place - 1.5), [by_method[method] for by_method in outcomes]
            left.bar(bars, [outcome.accuracy.top1 for outcome in mine], 0.2)
            right.bar(bars, [median(outcome.milliseconds or [0]) for outcome in mine], 0.2, label=method)
        for axes, label in ((left, "top-1"), (right, "median ms of CPU")):
            axes.set_xticks(range(len(sets)), sets, rotation=25, ha="right")
            axes.set(ylabel=label)
        right.margins(y=0.5)


def _ask(library: Library, method: str, queries: Sequence[LabelledQuery]) -> Outcome:
    ranks, milliseconds, confident_ranks = [], [], []
    for labelled in queries:
        request = request_for(labelled)
        began = time.process_time()
        try:
            matches = library.send(request, method=method, limit=10).matches
        except SearchError as error:
            if error.code != grpc.StatusCode.INVALID_ARGUMENT:
                raise
            ranks.append(np.inf)
            continue
        milliseconds.append(1000 * (time.process_time() - began))
        songs = [match.song for match in matches]
        right = {song.path for song in songs if labelled.answers & {song.path, *song.other_paths}}
        ranks.append(rank_of((song.path for song in songs), right))
        if matches and matches[0].confidence >= CONFIDENT:
            confident_ranks.append(ranks[-1])
    return Outcome(Accuracy.of(ranks), milliseconds, len(confident_ranks), sum(rank > 1 for rank in confident_ranks))
