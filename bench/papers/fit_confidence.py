"""Fits the confidence of soundcompass, edit-distance and ngram.

    python -m bench.papers.fit_confidence COLLECTION QUERIES_TSV...

Each clip is asked of collections of several sizes, once with its song and once without, so the probabilities suit
someone whose tune is as likely to be missing as present. It checks each half of the singers with weights fitted on
the other half, then prints the weights fitted on all, which belong in the methods' CONFIDENCE_WEIGHTS.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click
import faiss
import numpy as np

from bench.papers.compass_experiments import VARIANTS, usable_clips
from bench.papers.material import Trial, indexed, load_trial
from humdex.errors.refusal import Refusal
from humdex.evaluation.run import CONFIDENT
from humdex.indexer.index import open_index
from humdex.indexer.windows.soundcompass import build_windows
from humdex.music.arrays import Bools, Doubles
from humdex.music.melody import MelodyTable
from humdex.search.methods.gap_confidence import RIVALS, Evidence
from humdex.search.methods.soundcompass.search import SoundCompass
from humdex.search.methods.whistle.note_search import EDIT_DISTANCE, NGRAM, NoteSearch, NoteSettings

SIZES = (4, 20, 60, 600)  # besides the whole collection
RIDGE = 0.02

Methods = Callable[[MelodyTable], Sequence[SoundCompass | NoteSearch]]


@dataclass(frozen=True)
class Case:
    evidence: Evidence
    right: Bools  # for each ranked song
    present: bool
    half: int


def compass_methods(melodies: MelodyTable) -> list[SoundCompass]:
    """One fit must serve whatever parameters an index was built with."""
    return [SoundCompass(melodies, build_windows(melodies, variant), variant) for variant in VARIANTS.values()]


def note_methods(settings: NoteSettings) -> Methods:
    """Shortened queries teach the fit how little a few notes prove."""
    return lambda melodies: [NoteSearch(melodies, replace(settings, most_notes=n)) for n in (9, settings.most_notes)]


def collections(trial: Trial) -> Iterator[Trial]:
    """For each size, enough random collections that every clip is asked once."""
    random = np.random.default_rng(0)
    asked = random.permutation(sorted({min(clip.answers) for clip in trial.clips})).tolist()
    for size in (size for size in SIZES if size < trial.songs):
        for start in range(0, len(asked), size // 2):
            answers = asked[start : start + size // 2]
            others = random.choice(
                np.delete(np.arange(trial.songs), answers), size - len(answers), replace=False
            ).tolist()
            yield replace(trial, clips=[c for c in trial.clips if min(c.answers) in answers]).among(answers + others)
    yield trial


def cases(trial: Trial, methods: Methods) -> Iterator[Case]:
    for part in collections(trial):
        for method in methods(part.melodies):
            for clip in part.clips:
                try:
                    hits, evidence = method.rank_with_evidence(clip.query, RIVALS + len(clip.answers))
                except Refusal:
                    continue
                right = np.array([part.melodies.song[hit.melody] in clip.answers for hit in hits])
                half = zlib.crc32(clip.singer.encode()) % 2
                for kept, present in ((np.ones_like(right), True), (~right, False)):
                    seen = replace(evidence, misfits=evidence.misfits[kept][:RIVALS])
                    if kept.any():
                        yield Case(seen, right[kept][:RIVALS], present, half)


def fit(examples: Sequence[Case]) -> tuple[float, ...]:
    """Logistic regression by Newton's method."""
    features = np.concatenate([case.evidence.features() for case in examples])
    right = np.concatenate([case.right for case in examples])
    weights: Doubles = np.zeros(features.shape[1])
    for _ in range(25):
        chance = 1 / (1 + np.exp(-features @ weights))
        curvature = (features.T * chance * (1 - chance)) @ features + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, features.T @ (right - chance) - RIDGE * weights)
    return tuple(round(float(weight), 2) for weight in weights)


def check(examples: Sequence[Case]) -> None:
    by_other_half = [fit([case for case in examples if case.half != half]) for half in (0, 1)]
    claimed = np.array([case.evidence.confidences(by_other_half[case.half])[0] for case in examples])
    right, present, songs = np.array([(case.right[0], case.present, case.evidence.songs) for case in examples]).T
    for size in np.unique(songs):
        with_song, without = (songs == size) & (present == 1), (songs == size) & (present == 0)
        confident = with_song & (claimed >= CONFIDENT)
        print(
            f"  {size:6} songs: confident of {confident.sum()} in {with_song.sum()},"
            f" and wrong in {(right[confident] == 0).sum()};"
            f" with the song missing, confident of {np.mean(claimed[without] >= CONFIDENT):.1%}"
        )
    for band in range(5):
        if (inside := np.minimum(claimed // 0.2, 4) == band).any():
            print(f"  claimed {claimed[inside].mean():.2f}, right {right[inside].mean():.2f} of {inside.sum()}")


@click.command(help=__doc__)
@click.argument("collection", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("query_lists", metavar="QUERIES_TSV...", nargs=-1, required=True, type=click.Path(path_type=Path))
def main(collection: Path, query_lists: tuple[Path, ...]) -> None:
    with indexed(collection) as index_dir:
        faiss.omp_set_num_threads(1)
        trial = load_trial(open_index(index_dir), query_lists, 200)
        for name, clips, methods in (
            ("soundcompass", usable_clips(trial), compass_methods),
            ("edit-distance", trial.clips, note_methods(EDIT_DISTANCE)),
            ("ngram", trial.clips, note_methods(NGRAM)),
        ):
            examples = list(cases(replace(trial, clips=clips), methods))
            print(f"{name}, {len(clips)} clips: {fit(examples)}")
            check(examples)


if __name__ == "__main__":
    main()
