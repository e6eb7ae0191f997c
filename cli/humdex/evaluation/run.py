"""Asks each labelled query, and sums up how it went."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from humdex.client import SearchError
from humdex.client.calls import Calls
from humdex.evaluation.measures import Accuracy, rank_of
from humdex.evaluation.queries import LabelledQuery
from humdex.indexer.collection.song_list import loose_path as loose_path
from humdex.indexer.store.catalogue import Song
from humdex.search.limits import QueryLimits
from humdex.v1 import search_pb2 as pb

CONFIDENT = 0.8


@dataclass(frozen=True)
class Outcome:
    query: LabelledQuery
    rank: float
    first: pb.Match  # empty if nothing matched
    milliseconds: float
    refusal: str


@dataclass(frozen=True)
class Summary:
    """`accuracy` covers the queries that have answers, and latency those that were not refused."""

    queries: int
    refused: int
    accuracy: Accuracy | None
    confident: int  # first matches with a confidence of CONFIDENT or more
    confident_and_wrong: int
    p50_ms: float | None
    p99_ms: float | None

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Summary":
        ranks = [outcome.rank for outcome in outcomes if outcome.query.answers]
        confident = [outcome for outcome in outcomes if outcome.first.confidence >= CONFIDENT]
        times = [outcome.milliseconds for outcome in outcomes if not outcome.refusal]
        p50_ms, p99_ms = np.percentile(times, [50, 99]).tolist() if times else (None, None)
        return cls(
            queries=len(outcomes),
            refused=len(outcomes) - len(times),
            accuracy=Accuracy.of(ranks) if ranks else None,
            confident=len(confident),
            confident_and_wrong=sum(outcome.rank > 1 for outcome in confident),
            p50_ms=p50_ms,
            p99_ms=p99_ms,
        )


def all_songs(library: Calls) -> list[pb.Song]:
    songs: list[pb.Song] = []
    while page := library.songs(limit=QueryLimits.listed_songs, offset=len(songs)).songs:
        songs += page
    return songs


def match_answers(
    queries: Sequence[LabelledQuery], songs: Iterable[Song | pb.Song]
) -> tuple[list[LabelledQuery], list[str]]:
    """The queries with each answer spelled as a match would give it, and the answers that name no one song."""
    exact = {path: song.path for song in songs for path in (song.path, *song.other_paths)}
    loose: dict[str, set[str]] = {}
    for path, song_path in exact.items():
        loose.setdefault(loose_path(path), set()).add(song_path)
    written = {answer for query in queries for answer in query.answers}
    for answer in written - exact.keys():
        if len(candidates := loose.get(loose_path(answer), set())) == 1:
            (exact[answer],) = candidates
    matched = [replace(query, answers=frozenset(exact.get(each, each) for each in query.answers)) for query in queries]
    return matched, sorted(written - exact.keys())


def ask_all(
    library: Calls, queries: Sequence[LabelledQuery], request_of: Callable[[LabelledQuery], pb.SearchRequest]
) -> Iterator[Outcome]:
    """One query at a time and on one core, as a server answers them. The times include decoding, but no network."""
    _ask(library, queries[0], request_of(queries[0]))  # some methods prepare themselves on first use
    for query in queries:
        yield _ask(library, query, request_of(query))


def _ask(library: Calls, query: LabelledQuery, request: pb.SearchRequest) -> Outcome:
    began = time.perf_counter()
    try:
        matches, refusal = list(library.send(request).matches), ""
    except SearchError as error:
        matches, refusal = [], str(error)
    milliseconds = 1000 * (time.perf_counter() - began)
    first = pb.Match(song=matches[0].song, confidence=matches[0].confidence) if matches else pb.Match()
    return Outcome(query, rank_of((match.song.path for match in matches), query.answers), first, milliseconds, refusal)
