"""Fit the weights that find the tune in a part for two hands, with an averaged structured perceptron.

    python -m bench.collection.fit_two_hands LABELLED_DIR

LABELLED_DIR is as for `melody_choice`, and only its even rows are fitted. Each labelled tune is played together with
some of its file's own lower parts, and is also written as piano performances.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from bench.collection import rewriting
from bench.collection.melody_choice import labelled
from humdex.formats.midi.file import MidiFile, Part, played_together, read_midi
from humdex.formats.parts.skyline import accompanies_itself, chord_tops
from humdex.formats.parts.two_hands import LEAP_CLASSES, NoteTraits, best_path, note_traits
from humdex.music.arrays import Doubles, Longs
from humdex.music.melody import Melody

_PIECE_NOTES = 120
_TRAITS, _LEAPS = len(NoteTraits._fields), int(LEAP_CLASSES.max()) + 1


class Example(NamedTuple):
    semitones: Doubles
    traits: Doubles
    tune: Longs

    def totals(self, path: Longs) -> Doubles:
        """What the weights multiply along a path."""
        leaps = np.rint(np.abs(np.diff(self.semitones[path]))).astype(int)
        return np.append(
            self.traits[path].sum(axis=0), np.bincount(LEAP_CLASSES.take(leaps, mode="clip"), minlength=_LEAPS)
        )

    def path(self, weights: Doubles) -> Longs:
        return best_path(self.semitones, self.traits @ weights[:_TRAITS], weights[_TRAITS:])


def _pieces(played: Part, keys: Doubles, onsets: Doubles) -> Iterator[Example]:
    """As played, and with every note equally loud, as a score editor writes it."""
    if not accompanies_itself(played):
        return
    for part in (played, replace(played, loudness=np.ones(len(played)))):
        tops = chord_tops(part)
        semitones, traits = part.semitones[tops], note_traits(part, tops)
        together = np.abs(part.onset_seconds[tops, None] - onsets) < 0.06
        in_tune = np.count_nonzero(together & np.isin(np.rint(semitones[:, None] - keys), (0, 12)), axis=1) > 0
        for start in range(0, min(len(tops), 4 * _PIECE_NOTES), _PIECE_NOTES):
            piece = slice(start, start + _PIECE_NOTES)
            if in_tune[piece].mean() > 0.2:
                yield Example(semitones[piece], traits[piece], np.flatnonzero(in_tune[piece]))


def _harmonised(tune: list[rewriting.Note], rng: np.random.Generator) -> list[rewriting.Track]:
    """Chords struck with some of the tune's notes and nothing between them, so that every top note is the tune."""
    share, voicings = rng.uniform(0.25, 1), ((4, 16), (3, 8, 15), (5, 9, 12), (17,), (4, 12, 19))
    under = [
        note._replace(key=max(note.key - below, 0))
        for note in tune
        if rng.random() < share
        for below in voicings[rng.integers(len(voicings))]
    ]
    return [rewriting.played(tune + under)]


def examples_of(midi: MidiFile, tune: Melody, rng: np.random.Generator) -> Iterator[Example]:
    notes = rewriting.notes_of(tune[:100])
    notes = [note._replace(onset=note.onset - notes[0].onset, end=note.end - notes[0].onset) for note in notes]
    keys, onsets = np.array([(note.key, note.onset) for note in notes]).T
    for writer in (rewriting.pedalled_piano, rewriting.two_handed_piano, _harmonised):
        yield from _pieces(read_midi(rewriting.midi_of(writer(notes, rng))).parts[0], keys, onsets)

    pitched = [part for part in midi.parts if not part.is_drums]
    own = max(
        pitched,
        key=lambda part: np.isin(tune.onset_seconds, part.onset_seconds.astype(np.float32)).sum() - len(part) / 10,
    )
    lower = [
        part for part in pitched if np.percentile(part.semitones, 90) < np.median(tune.semitones) and part is not own
    ]
    for _ in range(2 * bool(lower)):
        hands = [own, *(lower[place] for place in rng.permutation(len(lower))[:2])]
        yield from _pieces(played_together(hands), tune.semitones.astype(float), tune.onset_seconds.astype(float))


def fitted(examples: list[Example], rng: np.random.Generator, passes: int = 20) -> Doubles:
    weights, total = np.zeros((2, _TRAITS + _LEAPS))
    for place in rng.integers(len(examples), size=passes * len(examples)):
        example = examples[place]
        weights += (example.totals(example.tune) - example.totals(example.path(weights))).clip(-10, 10)
        total += weights
    # Each further note of a path brings one leap, so only their sum matters. A step is made to cost nothing.
    step = total[_TRAITS + 1]
    total[0] += step
    total[_TRAITS:] -= step
    return np.asarray(total / np.abs(total).max() * 5)


@click.command()
@click.argument("labelled_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(labelled_dir: Path) -> None:
    rng = np.random.default_rng(0)
    files = [list(examples_of(midi, tune, rng)) for midi, tune in labelled(labelled_dir)]
    weights = fitted([example for file in files[::2] for example in file], rng)
    held_out = [(example.path(weights), example.tune) for file in files[1::2] for example in file]
    right, found, wanted = np.sum(
        [(np.isin(path, tune).sum(), len(path), len(tune)) for path, tune in held_out], axis=0
    )
    print(f"# odd rows: precision {right / found:.3f}, recall {right / wanted:.3f}\nNOTE_WEIGHTS = NoteTraits(")
    for name, weight in zip(NoteTraits._fields, weights, strict=False):
        print(f"    {name}={weight:.2f},")
    print(f")\nLEAP_WEIGHTS = {tuple(weights[_TRAITS:].round(2).tolist())}")


if __name__ == "__main__":
    main()
