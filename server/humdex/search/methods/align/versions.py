"""Which passages that fit a hum share a confidence, as versions of one tune, and are not rivals.

Two different tunes may agree on a short hum, and two arrangements of one may differ on it. So what counts as much as
that agreement is whether the rest of the two melodies holds the same figures.
"""

import numpy as np

from humdex.music.arrays import Doubles, Floats, Ints, Longs
from humdex.music.jit import kernel

_FIGURE_INTERVALS = 6  # shorter figures are common to unrelated tunes, and longer ones seldom survive an arranger
_FIGURES = 16**_FIGURE_INTERVALS
_SLOTS = 4093  # a prime, into which figures are hashed
_REACH_NOTES = 150  # on each side of the passage
# The less two passages agree on the hum, and the further apart their scores are, the more figures they must share.
_AGREEMENTS, _SHARES_NEEDED = (0.5, 0.85), (0.3, 0.16)
_SHARE_FOR_EACH_POINT, _MOST_POINTS = 0.02, 15


@kernel
def shared_figures(semitones: Floats, first_note: Ints, melody: Longs, first: Longs, last: Longs) -> Doubles:
    """(passages, passages): of the figures around the row's passage, the share that the column's melody has too.

    It is a lower bound, since a few figures may agree by chance. A melody with no others is given the benefit.
    """
    count = len(melody)
    holds, own = np.zeros((_SLOTS, count), np.uint8), np.empty((count, 2 * _REACH_NOTES), np.int64)
    figures, shares = np.zeros(count, np.int64), np.zeros((count, count))
    for p in range(count):
        start, end = np.int64(first_note[melody[p]]), np.int64(first_note[melody[p] + 1])
        # The passage comes first, so that its own figures are not counted again where the melody repeats it.
        for low, high, counts in (
            (first[p], last[p] + 1, False),
            (max(start, first[p] - _REACH_NOTES), first[p] + 1, True),
            (last[p], min(end, last[p] + _REACH_NOTES), True),
            (start, min(end, start + 4 * _REACH_NOTES), False),
        ):
            figure, intervals = 0, 0
            for note in range(low + 1, high):
                interval = round(semitones[note] - semitones[note - 1]) % 12
                if interval:
                    figure, intervals = (figure * 16 + interval) % _FIGURES, intervals + 1
                    slot = figure % _SLOTS
                    if intervals >= _FIGURE_INTERVALS and not holds[slot, p]:
                        holds[slot, p], own[p, figures[p]] = 1, slot
                        figures[p] += counts
    for p in range(count):
        for figure in range(figures[p]):
            for other in range(count):
                shares[p, other] += holds[own[p, figure], other]
        for other in range(count):
            share = (shares[p, other] + 0.5) / (figures[p] + 0.5)
            shares[p, other] = max(share - 1 / np.sqrt(figures[p] + 2), 0)
    return shares


def tunes_of(agreement: Doubles, shares: Doubles, scores: Doubles) -> Longs:
    """For each passage, the best one that holds the same tune, which may be itself. A version of a version counts."""
    needed = np.interp(agreement, _AGREEMENTS, _SHARES_NEEDED, left=np.inf)
    needed += _SHARE_FOR_EACH_POINT * np.minimum(abs(scores - scores[:, None]), _MOST_POINTS)
    alike = np.sqrt(shares * shares.T) >= needed
    tune, best_first = np.arange(len(alike)), np.argsort(scores, kind="stable")
    for place in np.flatnonzero(np.tril(alike[np.ix_(best_first, best_first)], -1).any(axis=1)):
        better = best_first[:place]
        tune[best_first[place]] = tune[better[alike[best_first[place], better].argmax()]]
    return tune
