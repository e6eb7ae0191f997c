"""python -m bench.accuracy PART INDEX_DIR QUERIES_TSV..."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from bench.accuracy.conditions import CONDITIONS
from bench.accuracy.everywhere import best_places_in
from bench.accuracy.labelled import Labelled, read_labelled
from bench.tables import Row, print_table
from humdex.audio.tracker import PitchTracker
from humdex.errors.refusal import Refusal
from humdex.evaluation.measures import Accuracy
from humdex.evaluation.run import CONFIDENT
from humdex.indexer.index import open_index
from humdex.search.methods.align import Align
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, contour_of
from humdex.search.methods.align.segments import line_of, segments_of
from humdex.search.methods.align.variants import LONGEST_FRAMES
from humdex.search.query import Query

Sets = dict[str, list[Labelled]]


def _ask(align: Align, row: Labelled, query: Query | None = None) -> tuple[float, float]:
    """The right song's rank, and the first match's confidence."""
    try:
        hits = align.rank(query or row.query, 10)
    except Refusal:
        hits = []
    ranks = (rank for rank, hit in enumerate(hits, 1) if align.melodies.song[hit.melody] in row.songs)
    return next(ranks, np.inf), hits[0].confidence if hits else 0.0


def _tops(answers: list[tuple[float, float]]) -> str:
    accuracy = Accuracy.of([rank for rank, _ in answers])
    return f"{accuracy.top1:.3f} / {accuracy.top10:.3f}"


def unseen(align: Align, sets: Sets) -> Iterator[Row]:
    """Top-1 / top-10 (queries), by whether the weights were fitted to the query's song and singer."""
    for name, rows in sets.items():
        answers = [(row, _ask(align, row)) for row in rows]
        groups = {
            "fitted": [answer for row, answer in answers if row.fitting],
            "not fitted": [answer for row, answer in answers if not row.fitting],
            "new song and new singer": [answer for row, answer in answers if row.unseen],
        }
        yield {"set": name, **{group: f"{_tops(some)} ({len(some)})" if some else "" for group, some in groups.items()}}


def calibration(align: Align, sets: Sets) -> Iterator[Row]:
    """How often the first match is right, by its confidence, on queries that were not fitted to."""
    ranks, confidences = np.array([_ask(align, row) for rows in sets.values() for row in rows if not row.fitting]).T
    for low, high in ((0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 0.95), (0.95, 1.01)):
        if (inside := (low <= confidences) & (confidences < high)).any():
            shares = {"mean confidence": confidences[inside].mean(), "right": np.mean(ranks[inside] == 1)}
            yield {"confidence": f"{low:g} to {min(high, 1):g}", "queries": int(inside.sum()), **shares}


def tempo(align: Align, sets: Sets) -> Iterator[Row]:
    """Top-1 / top-10 with the true tempo, with none, and with a metronome at 100 that the singer ignored."""
    for name, rows in sets.items():
        cells = {"true": _tops([_ask(align, row) for row in rows])}
        for given, bpm in (("none", None), ("ignored", 100.0)):
            cells[given] = _tops([_ask(align, row, replace(row.query, tempo_bpm=bpm)) for row in rows])
        yield {"set": name, **cells}


def _loss(align: Align, row: Labelled) -> str:
    rank, confidence = _ask(align, row)
    if rank == 1:
        return "found"
    contour = contour_of(row.query.track)[:LONGEST_FRAMES]
    if len(contour) < 3 * FRAMES_PER_SECOND:
        return "under 3 s of pitch"
    if confidence >= CONFIDENT:
        return "another file is confident"
    hum, own = segments_of(contour), np.flatnonzero(np.isin(align.melodies.song, row.songs))
    line, last_pass = line_of(contour, hum), align.plan.passes[-1]
    places = align.shortlist.placements(line, align.span_model.spans(line), None, last_pass.effort)
    places = places.joined(best_places_in(align, hum, own))
    found = align.ranker.finalists(contour, hum, places, None, last_pass.finalists)
    ahead = np.flatnonzero(np.isin(found.places.melody[found.order], own) if found else [])
    if not len(ahead) or ahead[0] >= 10:
        return "fits nowhere in its song"
    return "shortlist" if ahead[0] == 0 else "ranking"


def misses(align: Align, sets: Sets) -> Iterator[Row]:
    """Where each query that is not found first is lost, judged by aligning it everywhere in its own song."""
    causes = (
        "found",
        "under 3 s of pitch",
        "shortlist",
        "ranking",
        "another file is confident",
        "fits nowhere in its song",
    )
    for name, rows in sets.items():
        counts = Counter(_loss(align, row) for row in rows)
        yield {"set": name, **{cause: counts[cause] for cause in causes}}


def conditions(align: Align, sets: Sets) -> Iterator[Row]:
    """Top-1 / top-10 of recordings after each change."""
    for condition, change in CONDITIONS.items():
        rng, cells = np.random.default_rng(0), {}
        for name, rows in sets.items():
            answers = []
            for row in rows:
                tracker = PitchTracker()
                if row.query.samples is not None:
                    tracker.feed(change(rng, row.query.samples.astype(np.float64), row.query.track).astype(np.float32))
                answers.append(_ask(align, row, Query(tracker.track())))
            cells[name] = _tops(answers)
        yield {"condition": condition, **cells}


PARTS = {part.__name__: part for part in (unseen, calibration, tempo, misses, conditions)}


@click.command()
@click.argument("part", type=click.Choice(list(PARTS)))
@click.argument("index_dir", type=Path)
@click.argument("tables", type=Path, nargs=-1, required=True)
@click.option("--every", type=click.IntRange(min=1), default=1, help="Use only every Nth query.")
def main(part: str, index_dir: Path, tables: tuple[Path, ...], every: int) -> None:
    """Print one Markdown table about `align`. Each table of queries is named after its folder."""
    index = open_index(index_dir)
    with threadpool_limits(1):
        sets = {table.resolve().parent.name: read_labelled(table, index, every) for table in tables}
        click.echo(f"{PARTS[part].__doc__}\n")
        print_table(PARTS[part](Align(index.melodies, index.windows["align"], index.contours), sets))


if __name__ == "__main__":
    main()
