"""Figures: short runs of intervals, by which a passage is recognised in any key, octave or timing."""

import numpy as np

from humdex.music.arrays import Floats, Longs
from humdex.music.jit import kernel

# In intervals. Short figures show a doubling that varies a little. Long ones seldom recur by chance.
SHORT, LONG = 5, 7


@kernel
def figures(semitones: Floats, length: int) -> Longs:
    """A number for the run of `length` intervals from each note that has so many after it."""
    numbers = np.empty(max(len(semitones) - length, 0), np.int64)
    number, possible = 0, 1 << 4 * length
    for note in range(1, len(semitones)):
        number = (number << 4 | int(np.rint(semitones[note] - semitones[note - 1])) % 12) & (possible - 1)
        if note >= length:
            numbers[note - length] = number
    return numbers


@kernel
def statements(numbers: Longs) -> Longs:
    """How often each figure occurs, at its first place. Its later places hold 0."""
    counts = np.zeros(len(numbers), np.int64)
    first_place = {}
    for place in range(len(numbers)):
        if numbers[place] not in first_place:
            first_place[numbers[place]] = place
        counts[first_place[numbers[place]]] += 1
    return counts
