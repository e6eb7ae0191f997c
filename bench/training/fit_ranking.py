"""Fit the weights of `align` to labelled hums: python -m bench.training.fit_ranking INDEX_DIR QUERIES_TSV...

Only the fitting part of the queries is used (see bench.accuracy.labelled). Each is also used in a second form, begun
at a random moment and at another tempo, so that the weights cannot lean on where or how fast these people sang.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from bench.accuracy.labelled import Labelled, read_labelled
from bench.training.singer import speak
from humdex.indexer.index import open_index
from humdex.indexer.windows.align.cutting import build_windows
from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Doubles, Longs
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.align import aligner, confidence, passages
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour, contour_of
from humdex.search.methods.align.readings import LONGEST_FRAMES
from humdex.search.methods.align.search import Align, Plan
from humdex.search.methods.align.segments import Segments, segments_of
from humdex.search.methods.align.shortlist import Placements
from humdex.search.methods.align.weights import Weights

_RIVALS = 31
_HOPELESS = np.exp(-5)  # a hum of the wrong tune must not drag the weights after it
_EITHER_SIGN = ("note", "repeat")


@dataclass(frozen=True)
class Contest:
    """A hum, with its right passage first and then the wrong ones that fit it best."""

    contour: Contour
    hum: Segments
    places: Placements


def _varied(rng: np.random.Generator, track: PitchTrack) -> PitchTrack:
    late_frames = np.argmax(track.semitones > 0) + rng.uniform(0.3, 1.8) * track.frames_per_second
    kept = slice(int(late_frames) if rng.random() < 0.6 else 0, None)
    loudness = None if track.loudness_db is None else track.loudness_db[kept]
    return PitchTrack(track.semitones[kept], track.frames_per_second * np.exp(rng.uniform(-0.35, 0.35)), loudness)


def _contest(align: Align, contour: Contour, songs: Sequence[int]) -> Contest | None:
    found = align.finalists(contour, None, 2 * _RIVALS)
    if not found:
        return None
    right = np.isin(align.melodies.song[found.places.melody], songs)
    if not right.any() or (~right).sum() < _RIVALS:
        return None
    rows = np.append(np.argmax(right), np.flatnonzero(~right)[:_RIVALS])
    return Contest(contour, segments_of(contour), found.places.of(rows))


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
    return dict(zip(start, best.x.tolist(), strict=True))


def fit_order(make: Callable[[Weights], Align], contests: list[Contest], weights: Weights, rounds: int) -> Weights:
    """Aligning and fitting take turns."""

    def traced(trial: Weights) -> list[aligner.Paths]:
        align = make(trial)
        return [align.paths(contest.hum, contest.places, retrace=True) for contest in contests]

    def loss(trial: Weights) -> float:
        return _loss(np.minimum([paths.cost for paths in traced(trial)], 1e4))

    for round_ in range(rounds):
        terms = np.array([paths.terms for paths in traced(weights) if np.isfinite(paths.cost).all()], np.float64)
        weights = replace(weights, path=_fitted(terms, {name: weights.path[name] for name in aligner.TERMS}, 0.012))
        if round_ == rounds // 2:
            for name, value in weights.habits.items():
                trials = [replace(weights, habits={**weights.habits, name: value * k}) for k in (1, 0.75, 1.33)]
                weights = min(trials, key=loss)
        print(f"round {round_ + 1}: loss {loss(weights):.4f}", flush=True)

    melodies = make(weights).melodies
    wholes = [
        passages.Passages(contest.contour, contest.hum, contest.places.melody, paths, melodies).terms()
        for contest, paths in zip(contests, traced(weights), strict=True)
        if np.isfinite(paths.cost).all()
    ]
    return replace(weights, passage=_fitted(np.array(wholes), dict.fromkeys(passages.TERMS, 1.0), 5e-4))


def _sub_collection(melodies: MelodyTable, songs: Longs) -> MelodyTable:
    bounds = np.searchsorted(melodies.song, [songs, songs + 1]).T
    return MelodyTable.of_songs([[melodies[m] for m in range(*bound)] for bound in bounds])


def fit_confidence(
    rng: np.random.Generator, melodies: MelodyTable, hums: list[tuple[Contour, list[int]]], weights: Weights
) -> Weights:
    """Hums meet random collections of many sizes, each holding the songs of about two thirds of them.

    A hum is also cut short at times, as it is while the user is still humming.
    """
    every_song, answers = int(melodies.song[-1]) + 1, np.unique([song for _, songs in hums for song in songs])
    others = np.setdiff1d(np.arange(every_song), answers)
    doubts, scores, truths = [], [], []
    for size in (60, 60, 60, 300, 300, 2000, every_song):
        present = rng.permutation(answers)[: min(size // 2, 2 * len(answers) // 3)]
        songs = np.append(present, rng.permutation(others)[: size - len(present)])
        table = _sub_collection(melodies, songs)
        align = Align(table, build_windows(table), weights=weights)
        held = np.array([np.isin(right, present).any() for _, right in hums])
        asked = rng.permutation(np.flatnonzero(held))[:600]
        for number in (*asked, *rng.permutation(np.flatnonzero(~held))[: len(asked) // 2]):
            contour, right = hums[number]
            contour = contour[: int(rng.uniform(2, 7) * FRAMES_PER_SECOND)] if rng.random() < 0.3 else contour
            if len(contour) >= FRAMES_PER_SECOND and (found := align.finalists(contour, None, 1)):
                tune = found.passages.tunes(np.argsort(found.scores))
                is_right = np.isin(songs[table.song[found.places.melody]], right)
                leaders = np.unique(tune)
                padding = (0, align.plan.finalists - len(leaders))
                doubts.append(found.doubt_terms)
                scores.append(np.pad(found.scores[leaders], padding, constant_values=1e3))
                truths.append(np.pad(np.isin(leaders, tune[is_right]), padding))
    doubt, score, truth = np.array(doubts), np.array(scores), np.array(truths)
    truth = np.column_stack([truth, ~truth.any(axis=1)])

    def loss(w: Doubles) -> float:
        log_odds = np.pad((doubt @ w[1:])[:, None] - w[0] * score, ((0, 0), (0, 1)))
        chance = np.exp(logsumexp(np.where(truth, log_odds, -1e9), axis=1) - logsumexp(log_odds, axis=1))
        return float(-np.log(chance + _HOPELESS).mean())

    names = (confidence.SHARPNESS, *confidence.TERMS)
    best = minimize(loss, [weights.confidence.get(name, 0) for name in names])
    print(f"confidence: loss {best.fun:.4f} over {len(truth)} searches")
    return replace(weights, confidence=dict(zip(names, best.x.tolist(), strict=True)))


def fit(melodies: MelodyTable, windows: WindowSet, labelled: list[Labelled], rounds: int) -> Weights:
    rng, weights = np.random.default_rng(0), Weights.load()
    tracks = [(track, row.songs) for row in labelled for track in (row.query.track, _varied(rng, row.query.track))]
    hums = [
        (contour[:LONGEST_FRAMES], songs)
        for track, songs in tracks
        if len(contour := contour_of(track)) >= FRAMES_PER_SECOND
    ]
    if rounds:
        thorough = Align(melodies, windows, Plan(looks=Plan().looks[-1:]), weights)
        contests = [contest for hum in hums if (contest := _contest(thorough, *hum))]
        weights = fit_order(lambda trial: Align(melodies, windows, weights=trial), contests, weights, rounds)
    speech = (PitchTrack(speak(rng, rng.uniform(3, 12)), FRAMES_PER_SECOND) for _ in range(len(hums) // 6))
    return fit_confidence(rng, melodies, hums + [(contour_of(track), []) for track in speech], weights)


@click.command(help=__doc__)
@click.argument("index_dir", type=Path)
@click.argument("tables", type=Path, nargs=-1, required=True)
@click.option("--rounds", default=4, show_default=True, help="0 fits only the confidence.")
@click.option("--most", default=400, show_default=True, help="Queries to use from each table.")
def main(index_dir: Path, tables: tuple[Path, ...], rounds: int, most: int) -> None:
    index = open_index(index_dir)
    labelled = [row for table in tables for row in [row for row in read_labelled(table, index) if row.fitting][:most]]
    fit(index.melodies, index.windows["align"], labelled, rounds).save()


if __name__ == "__main__":
    main()
