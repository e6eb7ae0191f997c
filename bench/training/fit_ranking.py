"""Fit the weights of `align` to labelled hums: python -m bench.training.fit_ranking --set INDEX_DIR QUERIES_TSV...

Only the fitting part of the queries is used (see bench.accuracy.labelled). Each is also used in a second form, begun
at a random moment and at another tempo, so that the weights cannot lean on where or how fast these people sang.

Given an index of recordings, it fits only the weights for those.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from bench.accuracy.labelled import read_labelled
from bench.training.singer import speak
from humdex.indexer.index import open_index
from humdex.music.arrays import Bools, Doubles
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.align import aligner, confidence, passages, recordings
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour, contour_of
from humdex.search.methods.align.ranking import Finalists, Ranker
from humdex.search.methods.align.rescoring import Rescorer
from humdex.search.methods.align.search import Align
from humdex.search.methods.align.segments import Segments, segments_of
from humdex.search.methods.align.shortlist import Placements
from humdex.search.methods.align.variants import LONGEST_FRAMES
from humdex.search.methods.align.versions import leaders_of
from humdex.search.methods.align.weights import Weights

_RIVALS = 23
_HOPELESS = np.exp(-5)  # a hum of the wrong tune must not drag the weights after it
_EITHER_SIGN = ("note", "repeat")


class Trial(NamedTuple):
    """Searches in random parts of a collection. The smaller one is, the likelier it is to lack a song."""

    songs: int
    parts: int
    held_hums: int  # in each part, of songs that it holds
    missing_hums: int


_TRIALS = (
    *(Trial(songs, parts=25, held_hums=4, missing_hums=5) for songs in (1, 2, 3, 8)),
    Trial(20, parts=8, held_hums=20, missing_hums=15),
    Trial(60, parts=3, held_hums=120, missing_hums=50),
    Trial(300, parts=1, held_hums=300, missing_hums=60),
    Trial(2000, parts=1, held_hums=350, missing_hums=60),
    Trial(10**9, parts=1, held_hums=1200, missing_hums=130),
)


@dataclass(frozen=True)
class Collection:
    """An index, and hums with the songs that are right for each."""

    align: Align
    hums: list[tuple[Contour, list[int]]]

    def use(self, weights: Weights) -> None:
        self.align.ranker = Ranker(self.align.melodies, self.align.shortlist.songs, weights, self.align.recordings)


@dataclass(frozen=True)
class Contest:
    """A hum, with its right passage first and then the wrong ones that fit it best."""

    align: Align
    contour: Contour
    hum: Segments
    places: Placements


def _varied(rng: np.random.Generator, track: PitchTrack) -> PitchTrack:
    late_frames = np.argmax(track.semitones > 0) + rng.uniform(0.3, 1.8) * track.frames_per_second
    kept = slice(int(late_frames) if rng.random() < 0.6 else 0, None)
    loudness = None if track.loudness_db is None else track.loudness_db[kept]
    return PitchTrack(track.semitones[kept], track.frames_per_second * np.exp(rng.uniform(-0.25, 0.25)), loudness)


def contests_in(collection: Collection) -> Iterator[Contest]:
    align = collection.align
    for contour, songs in collection.hums:
        if found := align.finalists(contour, None, 2 * _RIVALS, passes=align.plan.passes[-1:]):
            right = np.isin(align.melodies.song[found.places.melody], songs)
            wrong = np.flatnonzero(~np.isin(found.tunes, found.tunes[right]))
            if right.any() and len(wrong) >= _RIVALS:
                rows = np.append(np.where(right, found.leads, -np.inf).argmax(), wrong[:_RIVALS])
                yield Contest(align, contour, segments_of(contour), found.places.of(rows))


def _loss(scores: Doubles) -> float:
    return float(-np.log(np.exp(-scores[:, 0] - logsumexp(-scores, axis=1)) + _HOPELESS).mean())


def _fitted(terms: Doubles, start: dict[str, float], stiffness: float) -> dict[str, float]:
    """The weights that make each contest's first passage likeliest, held near `start` since the paths were its own."""
    before = np.array(list(start.values()))
    springs = stiffness / (0.3 + abs(before)) ** 2
    bounds = [(None if name in _EITHER_SIGN else 0, None) for name in start]
    best = minimize(
        lambda w: _loss(terms @ w) + springs @ (w - before) ** 2, before, bounds=bounds, options={"maxiter": 30}
    )
    print(f"loss {_loss(terms @ before):.4f}, now {_loss(terms @ best.x):.4f}, over {len(terms)} contests", flush=True)
    return dict(zip(start, best.x.tolist(), strict=True))


def fit_paths(collections: Sequence[Collection], contests: list[Contest], weights: Weights, rounds: int) -> Weights:
    """Aligning and fitting take turns."""

    def traced(trial: Weights) -> list[aligner.Paths]:
        for collection in collections:
            collection.use(trial)
        return [contest.align.ranker.paths(contest.hum, contest.places, retrace=True) for contest in contests]

    for round_ in range(rounds):
        terms = np.array([paths.terms for paths in traced(weights) if np.isfinite(paths.cost).all()], np.float64)
        weights = replace(weights, path=_fitted(terms, {name: weights.path[name] for name in aligner.TERMS}, 0.012))
        if round_ == rounds // 2:
            for name, value in weights.drift.items():
                trials = [replace(weights, drift={**weights.drift, name: value * k}) for k in (1, 0.75, 1.33)]
                weights = min(trials, key=lambda trial: _loss(np.minimum([p.cost for p in traced(trial)], 1e4)))
    return weights


def fit_passages(contests: list[Contest], weights: Weights) -> Weights:
    rescorer = Rescorer.load()
    judged = (each.align.ranker.passages(each.contour, each.hum, each.places)[0] for each in contests)
    terms = np.array([each.terms(rescorer) for each in judged if len(each.melody) > _RIVALS])
    return replace(weights, passage=_fitted(terms, dict.fromkeys(passages.TERMS, 0.7), 5e-4))


def _searches(rng: np.random.Generator, collection: Collection) -> Iterator[tuple[Finalists, Bools]]:
    """The finalists, and whether each is right, in random parts of the collection.

    A hum is cut short at times, as it is while the user is still humming.
    """
    align, hums = collection.align, collection.hums
    song_count, answers = align.melodies.count_songs(), list({tuple(songs) for _, songs in hums if songs})
    others = np.setdiff1d(np.arange(song_count), np.concatenate(answers))
    for trial in (each for each in _TRIALS for _ in range(each.parts)):
        size = min(trial.songs, song_count)
        chosen = rng.permutation(len(answers))[: min((size + 1) // 2, 4 * len(answers) // 5)]
        present = np.concatenate([answers[each] for each in chosen])
        allowed = np.isin(
            np.arange(song_count), np.append(present, rng.permutation(others)[: max(size - len(present), 0)])
        )
        shortlist = align.shortlist.among(allowed[align.melodies.song])
        held = np.array([allowed[songs].any() for _, songs in hums])
        asked = rng.permutation(np.flatnonzero(held))[: trial.held_hums]
        missing = rng.permutation(np.flatnonzero(~held))[: trial.missing_hums]
        for contour, songs in (hums[number] for number in (*asked, *missing)):
            contour = contour[: int(rng.uniform(2, 7) * FRAMES_PER_SECOND)] if rng.random() < 0.25 else contour
            passes = (align.plan.passes[rng.integers(len(align.plan.passes))],)
            if len(contour) >= FRAMES_PER_SECOND and (found := align.finalists(contour, None, 10, shortlist, passes)):
                is_right = np.isin(align.melodies.song[found.places.melody], songs)
                yield found, np.isin(found.tunes, found.tunes[is_right])


def _padded(rows: Sequence[NDArray[Any]], value: float) -> NDArray[Any]:
    table = np.full((len(rows), max(map(len, rows)), *rows[0].shape[1:]), value, rows[0].dtype)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table


def _surprise(log_odds: Doubles, is_right: Bools) -> float:
    """Both are (searches, tunes). Where no tune is right, "none of these" is."""
    log_odds, truth = np.pad(log_odds, ((0, 0), (0, 1))), np.column_stack([is_right, ~is_right.any(axis=1)])
    chance = np.exp(logsumexp(np.where(truth, log_odds, -1e9), axis=1) - logsumexp(log_odds, axis=1))
    return float(-np.log(chance + _HOPELESS).mean())


def fit_confidence(rng: np.random.Generator, collections: Sequence[Collection], weights: Weights) -> Weights:
    searches = [search for collection in collections for search in _searches(rng, collection)]
    terms = np.array([found.confidence_terms for found, _ in searches])
    leads = _padded([found.leads[leaders_of(found.tunes)] for found, _ in searches], -1e3)
    is_right = _padded([right[leaders_of(found.tunes)] for found, right in searches], False)
    names = (confidence.SHARPNESS, *confidence.TERMS)
    start = [weights.confidence[name] for name in names]
    best = minimize(lambda w: _surprise((terms @ w[1:])[:, None] + w[0] * leads, is_right), start)
    print(f"confidence: loss {best.fun:.4f} over {len(searches)} searches")
    return replace(weights, confidence=dict(zip(names, best.x.tolist(), strict=True)))


def fit_recordings(rng: np.random.Generator, collections: Sequence[Collection], weights: Weights) -> Weights:
    """So that the confidence, whose own weights stay as they are, holds for recordings too."""
    searches = [search for collection in collections for search in _searches(rng, collection)]
    terms = np.array([found.confidence_terms for found, _ in searches])
    confidence_weights = np.array([weights.confidence[name] for name in confidence.TERMS])
    tunes = [leaders_of(found.tunes) for found, _ in searches]
    own_terms = _padded([_padded_terms(found)[own] for (found, _), own in zip(searches, tunes, strict=True)], 0)
    fixed_leads = _padded([found.leads[own] for (found, _), own in zip(searches, tunes, strict=True)], -1e3)
    is_right = _padded([right[own] for (_, right), own in zip(searches, tunes, strict=True)], False)

    def loss(w: Doubles) -> float:
        leads = np.where(own_terms.any(axis=2), own_terms @ w, fixed_leads)
        terms[:, confidence.TERMS.index("runner_up")] = [confidence.runner_up(row) for row in leads]
        return _surprise(
            (terms @ confidence_weights)[:, None] + weights.confidence[confidence.SHARPNESS] * leads, is_right
        )

    start = np.array([weights.recording[name] for name in recordings.TERMS])
    best = minimize(loss, start)
    print(f"recordings: loss {loss(start):.4f}, now {best.fun:.4f}, over {len(searches)} searches")
    return replace(weights, recording=dict(zip(recordings.TERMS, best.x.tolist(), strict=True)))


def _padded_terms(found: Finalists) -> Doubles:
    """Zeros for the written songs."""
    return np.pad(found.recording_terms, ((0, len(found.leads) - len(found.recording_terms)), (0, 0)))


def _collection(rng: np.random.Generator, index_dir: Path, tables: list[Path], most: int) -> Collection:
    index = open_index(index_dir)
    rows = [row for table in tables for row in [row for row in read_labelled(table, index) if row.fitting][:most]]
    rows = [row for row in rows if row.query.track.voiced_seconds]
    tracks = [(track, row.songs) for row in rows for track in (row.query.track, _varied(rng, row.query.track))]
    tracks += [(PitchTrack(speak(rng, rng.uniform(3, 12)), FRAMES_PER_SECOND), []) for _ in range(len(tracks) // 20)]
    hums = [(contour_of(track)[:LONGEST_FRAMES], songs) for track, songs in tracks if len(track.semitones)]
    return Collection(
        Align(index.melodies, index.windows["align"], index.contours),
        [h for h in hums if len(h[0]) >= FRAMES_PER_SECOND],
    )


@click.command(help=__doc__)
@click.option("--set", "sets", type=(Path, Path), multiple=True, required=True, help="An index, and queries for it.")
@click.option("--rounds", default=3, show_default=True, help="Of fitting the aligner's costs; 0 keeps them.")
@click.option("--most", default=300, show_default=True, help="Queries to use from each table.")
def main(sets: tuple[tuple[Path, Path], ...], rounds: int, most: int) -> None:
    rng, weights, tables = np.random.default_rng(0), Weights.load(), defaultdict(list)
    for index_dir, table in sets:
        tables[index_dir].append(table)
    collections = [_collection(rng, index_dir, own, most) for index_dir, own in tables.items()]
    if any(collection.align.recordings for collection in collections):
        fit_recordings(rng, collections, weights).save()
        return
    contests = [contest for collection in collections for contest in contests_in(collection)]
    weights = fit_paths(collections, contests, weights, rounds)
    for collection in collections:
        collection.use(weights)
    weights = fit_passages(contests, weights)
    for collection in collections:
        collection.use(weights)
    fit_confidence(rng, collections, weights).save()


if __name__ == "__main__":
    main()
