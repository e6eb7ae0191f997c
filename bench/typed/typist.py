"""The ways in which a passage is typed, each in a random key."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from humdex.music.melody import Melody
from humdex.music.typed_notes.spelling import LETTER_SEMITONES, LETTERS
from humdex.music.units import note_name

Random = np.random.Generator


def _pitches(passage: Melody, random: Random) -> list[int]:
    semitones = np.rint(passage.semitones).astype(int)
    return list((semitones - semitones[0] + random.integers(60, 72)).clip(12, 119))


def _letters_of(pitches: list[int]) -> str:
    return " ".join(note_name(pitch).rstrip("0123456789") for pitch in pitches)


def letters(passage: Melody, random: Random) -> str:
    return _letters_of(_pitches(passage, random))


def with_errors(count: int) -> Callable[[Melody, Random], str]:
    """Each error is a wrong, missing or extra note, anywhere. A new note is within a third of the right one."""

    def type_with_errors(passage: Melody, random: Random) -> str:
        pitches = _pitches(passage, random)
        for _ in range(count):
            place, off = int(random.integers(len(pitches))), int(random.choice([-4, -3, -2, -1, 1, 2, 3, 4]))
            right = pitches[place]
            pitches[place : place + 1] = ([right + off], [], [right, right + off])[random.integers(3)]
        return _letters_of(pitches)

    return type_with_errors


def without_key_signature(passage: Melody, random: Random) -> str:
    """In the major scale that holds most of the notes, started on any letter. Other notes keep a sharp."""
    pitches = np.array(_pitches(passage, random))
    keynote = max(range(12), key=lambda key: np.isin((pitches - key) % 12, LETTER_SEMITONES).sum())
    steps, first_letter = (pitches - keynote) % 12, random.integers(len(LETTERS))
    degrees = np.searchsorted(LETTER_SEMITONES, steps, side="right") - 1
    return " ".join(
        LETTERS[(degree + first_letter) % len(LETTERS)] + "#" * (step not in LETTER_SEMITONES)
        for degree, step in zip(degrees, steps, strict=True)
    )


def with_octaves_and_lengths(passage: Melody, random: Random) -> str:
    beats = np.append(np.diff(passage.onset_beats), passage.duration_beats[-1])
    twelfths = np.rint(12 * beats).clip(1, 96).astype(int)
    notes = zip(_pitches(passage, random), twelfths, strict=True)
    return " ".join(f"{note_name(pitch)}:{length}/12" for pitch, length in notes)


def contour(passage: Melody, random: Random) -> str:
    return "*" + "".join("RUD"[direction] for direction in np.sign(np.diff(_pitches(passage, random))))


class Way(NamedTuple):
    notes: int
    type_out: Callable[[Melody, Random], str]


WAYS = {
    "12 letters": Way(12, letters),
    "12 letters, one error": Way(12, with_errors(1)),
    "12 letters, no key signature": Way(12, without_key_signature),
    "20 steps of contour": Way(21, contour),
    "8 letters": Way(8, letters),
    "8 notes with octaves and lengths": Way(8, with_octaves_and_lengths),
    "30 letters, three errors": Way(30, with_errors(3)),
}
