"""The collection in three bytes a note, which is all that a typed search reads of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from humdex.music.arrays import Doubles, Floats, Longs
from humdex.music.melody import MelodyTable

Bytes = NDArray[np.uint8]

# What it costs that a typist starts at a note. Only the first note of a melody has OPENING.
OPENING, _AFTER_UPBEAT, _PHRASE_START, _MID_PHRASE = 0, 2, 3, 5

_DOUBLING = 8  # of a length, in the units of `lengths`
_SHORTEST, _LONGEST = 2.0**-6, 2.0**9
_NEIGHBOURS = 4  # on each side, which set the pace that a note is long against
_PHRASE_END = 5  # a note this much longer than its neighbours, its rest included, ends a phrase


def log_lengths(spacings: Floats | Doubles) -> Bytes:
    """Times from one onset to the next, on a scale on which a change of tempo adds a constant."""
    lengths: NDArray[np.floating] = np.clip(spacings, _SHORTEST, _LONGEST)
    np.log2(lengths, out=lengths)
    lengths *= _DOUBLING
    lengths += 0.5 - _DOUBLING * np.log2(_SHORTEST)
    return lengths.astype(np.uint8)


class NoteBytes(NamedTuple):
    pitches: Bytes
    lengths: Bytes
    start_costs: Bytes
    first_note: Longs  # as in MelodyTable

    @classmethod
    def of(cls, melodies: MelodyTable) -> "NoteBytes":
        notes, first_note = melodies.notes, melodies.first_note.astype(np.int64)
        firsts, lasts = first_note[:-1], first_note[1:] - 1
        spacings = np.empty(len(notes), np.float32)
        np.subtract(notes.onset_seconds[1:], notes.onset_seconds[:-1], out=spacings[:-1])
        spacings[lasts] = notes.duration_seconds[lasts]
        lengths = log_lengths(spacings)
        del spacings

        start_costs = np.full(len(notes), _MID_PHRASE, np.uint8)
        start_costs[1:][_ends_a_phrase(lengths)[:-1]] = _PHRASE_START
        start_costs[np.minimum(firsts + 1, lasts)] = _AFTER_UPBEAT
        start_costs[firsts] = OPENING
        return cls(np.rint(notes.semitones).astype(np.uint8), lengths, start_costs, first_note)

    def only(self, melodies: Longs) -> "NoteBytes":
        counts = self.first_note[melodies + 1] - self.first_note[melodies]
        first_note = np.concatenate([[0], np.cumsum(counts)])
        notes = np.repeat(self.first_note[melodies] - first_note[:-1], counts) + np.arange(first_note[-1])
        return NoteBytes(self.pitches[notes], self.lengths[notes], self.start_costs[notes], first_note)


def _ends_a_phrase(lengths: Bytes) -> NDArray[np.bool_]:
    padded = np.pad(lengths, _NEIGHBOURS, "edge")
    excess = lengths.astype(np.int16) * (2 * _NEIGHBOURS + 1)
    for offset in range(2 * _NEIGHBOURS + 1):
        excess -= padded[offset : offset + len(lengths)]
    return excess >= _PHRASE_END * 2 * _NEIGHBOURS
