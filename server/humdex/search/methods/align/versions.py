"""Which passages that fit a hum share a confidence, as versions of one tune, and are not rivals.

Two different tunes may agree on a short hum, and two arrangements of one may differ on it. So what counts as much as
that agreement is whether the rest of the two melodies holds the same figures.
"""

import numpy as np

from humdex.music.arrays import Doubles, Floats, Ints, Longs
from humdex.music.jit import f32, kernel

_FIGURE_INTERVALS = 6  # shorter figures are common to unrelated tunes, and longer ones seldom survive an arranger
_FIGURES = 16**_FIGURE_INTERVALS
_SLOTS = 4093  # a prime, into which figures are hashed
_REACH_NOTES = 150  # on each side of the passage
# The less two passages agree on the hum, and the further apart their scores are, the more figures they must share.
_LEAST_AGREEMENT, _FULL_AGREEMENT, _MOST_SHARE, _LEAST_SHARE = 0.5, 0.85, 0.3, 0.16
_SHARE_FOR_EACH_POINT, _MOST_POINTS = 0.02, 15


@kernel
def agreement_on(
    sounded_seconds: Floats, semitones: Floats, note: Ints, key_shift: Doubles
) -> tuple[Doubles, Longs, Longs]:
    """The share of the hum on which each two paths have the same pitch, and each path's first and last note."""
    count, pieces = len(note), len(sounded_seconds) - 1
    pitch, agreement = np.empty((count, pieces), np.float32), np.empty((count, count))
    first, last = np.empty(count, np.int64), np.empty(count, np.int64)
    for p in range(count):
        start = 0
        while note[p, start] < 0:
            start += 1
        first[p] = last[p] = note[p, start]
        for piece in range(pieces):
            last[p] = max(last[p], note[p, piece])
            pitch[p, piece] = semitones[last[p]]
        for other in range(p + 1):
            key, agreed = f32(np.rint(key_shift[p] - key_shift[other])), f32(0)
            for piece in range(pieces):
                seconds = sounded_seconds[piece + 1] - sounded_seconds[piece]
                agreed += seconds if abs(pitch[other, piece] - pitch[p, piece] - key) < f32(0.5) else f32(0)
            agreement[p, other] = agreement[other, p] = agreed / sounded_seconds[-1]
    return agreement, first, last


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
    return _tunes(agreement, shares, scores, np.argsort(scores, kind="stable"))


@kernel
def _tunes(agreement: Doubles, shares: Doubles, scores: Doubles, best_first: Longs) -> Longs:
    tune = np.empty_like(best_first)
    for place, p in enumerate(best_first):
        tune[p] = p
        for better in best_first[:place]:
            doubt = max(_FULL_AGREEMENT - agreement[p, better], 0.0) / (_FULL_AGREEMENT - _LEAST_AGREEMENT)
            needed = _LEAST_SHARE + doubt * (_MOST_SHARE - _LEAST_SHARE)
            needed += _SHARE_FOR_EACH_POINT * min(scores[p] - scores[better], _MOST_POINTS)
            if doubt <= 1 and np.sqrt(shares[p, better] * shares[better, p]) >= needed:
                tune[p] = tune[better]
                break
    return tune


def leaders_of(tunes: Longs) -> Longs:
    """The best passage of each tune."""
    return np.flatnonzero(tunes == np.arange(len(tunes)))
