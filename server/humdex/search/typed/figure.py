"""A reading as the steps between its notes, which are the same in every key and tempo."""

from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Bools, Longs
from humdex.music.typed_notes.reading import ANY_OCTAVE, Reading
from humdex.search.typed.note_bytes import log_lengths

RHYTHM_TOLERANCE = 3  # in the units of `log_lengths`: a triplet's 2 to 1 is not a dotted 3 to 1, but rubato passes


class Figure(NamedTuple):
    """Each array has a value for the way into each note. Those that would need a note before the first mean nothing.

    A step is an interval modulo the octave or, in a contour, 0 for down, 1 for level and 2 for up. A skip is the same
    from two notes before. A contour does not tell its skips, so there the last step stands for one.
    """

    is_contour: bool
    has_lengths: bool
    steps: Longs
    skips: Longs
    intervals: Longs
    interval_is_known: Bools  # both of its notes have an octave
    length_changes: Longs

    @classmethod
    def of(cls, reading: Reading) -> "Figure":
        intervals, lengths = _changes(reading.semitones), log_lengths(np.diff(reading.edge_beats)).astype(np.int64)
        if reading.directions is None:
            steps, skips = intervals % 12, (intervals + np.roll(intervals, 1)) % 12
        else:
            steps = skips = np.concatenate([[0], reading.directions]) + 1
        placed = reading.octaves != ANY_OCTAVE
        is_contour, is_known = reading.directions is not None, placed & np.roll(placed, 1)
        return cls(is_contour, reading.has_lengths, steps, skips, intervals, is_known, _changes(lengths))


def _changes(values: Longs) -> Longs:
    return np.diff(values, prepend=values[0])
