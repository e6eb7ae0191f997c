"""Dynamic time warping of a hum along a recording's contour, in every key at once.

A step takes one frame of each, or two of either at a price. Octaves are ignored, and the key may drift. Scores are
whole numbers of POINTS, so that a loop along the recording handles many frames with each instruction.
"""

import numpy as np
from numpy.typing import NDArray

from humdex.audio.mix import melody_network
from humdex.audio.mix.contour import CONTOUR_FRAME, PITCH_STEPS, SURENESS_STEPS, ContourFrames
from humdex.music.arrays import Longs
from humdex.music.jit import kernel
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour

Shorts = NDArray[np.int16]

POINTS = 16  # to a unit of one frame's log-odds
MOST_HUM_FRAMES = 520  # more could overflow a score
_KEYS = 24  # to an octave
_SILENT = -1
_SIGMA_SEMITONES = 0.65
_STRAY_ODDS, _CHANCE_ODDS = 0.08, 0.4  # of a pitch far from the recording's, and of any pitch; a hit has about 1
_UNEVEN_STEP, _KEY_CHANGE = np.int16(22), np.int16(50)
_FRAMES_BETWEEN_KEY_CHANGES = 8
_MARGIN_FRAMES = 12  # a hum may run so far past either end
_NEVER = -18_000


def _frame_scores() -> Shorts:
    """(sureness, recorded pitch, hummed pitch)"""
    apart = np.arange(PITCH_STEPS)[:, None] / PITCH_STEPS - np.arange(_KEYS) / _KEYS
    closeness = np.exp(-0.5 * (12 * (apart - np.rint(apart)) / _SIGMA_SEMITONES) ** 2)
    odds = _STRAY_ODDS + np.linspace(0, 1, SURENESS_STEPS)[:, None, None] * closeness
    return np.asarray(np.rint(POINTS * np.log(odds / _CHANCE_ODDS)), np.int16)


_FRAME_SCORES = _frame_scores()


def hum_steps(contour: Contour) -> Longs:
    """The hum at a recording's frame rate, in the terms of `best_ends`."""
    steps = np.where(contour.voiced, np.rint(contour.semitones * _KEYS / 12) % _KEYS, _SILENT).astype(np.int64)
    return steps[1 :: FRAMES_PER_SECOND // melody_network.FRAMES_PER_SECOND][:MOST_HUM_FRAMES].copy()


@kernel
def _advance(row: Shorts, last: Shorts, before_last: Shorts, scores: Shorts, last_scores: Shorts) -> None:
    """Rows have two more places than the scores, in front."""
    target, one_back, skipped_one_back = row[2:], last[1:], before_last[1:]
    for frame in range(len(scores)):
        uneven = np.int16(max(last[frame], np.int16(skipped_one_back[frame] + last_scores[frame])) - _UNEVEN_STEP)
        target[frame] = max(one_back[frame], uneven) + scores[frame]


@kernel
def _change_keys(rows: Shorts, spare: Shorts) -> None:
    for key in range(_KEYS):
        own, lower, higher, best = rows[key], rows[key - 1], rows[(key + 1) % _KEYS], spare[key]
        for frame in range(len(own)):
            best[frame] = max(own[frame], np.int16(max(lower[frame], higher[frame]) - _KEY_CHANGE))
    for key in range(_KEYS):
        own, best = rows[key], spare[key]
        for frame in range(len(own)):
            own[frame] = best[frame]


@kernel
def best_ends(hum: Longs, recorded: ContourFrames, stride: int) -> Shorts:
    """For every `stride`th frame of the recording, the score of the best path that ends there. Higher is better.

    `hum` must be thinned alike. With a negative stride both run backwards, which gives the paths' starts.
    """
    count = -(-len(recorded) // abs(stride))
    frames = count + 2 * _MARGIN_FRAMES
    scores = np.zeros((_KEYS + 1, frames), np.int16)  # the last row is that of _SILENT
    scores[:_KEYS] = _FRAME_SCORES[0, 0, 0]
    for frame in range(count):
        own = recorded[frame * stride - (stride < 0)]
        for key in range(_KEYS):
            scores[key, _MARGIN_FRAMES + frame] = _FRAME_SCORES[own["sureness"], own["pitch"], key]
    rows = np.zeros((4, _KEYS, frames + 2), np.int16)
    rows[:, :, :2] = _NEVER
    for at in range(1, len(hum)):
        for key in range(_KEYS):
            now = _SILENT if hum[at] == _SILENT else (hum[at] + key) % _KEYS
            last = _SILENT if hum[at - 1] == _SILENT else (hum[at - 1] + key) % _KEYS
            _advance(rows[at % 3, key], rows[(at + 2) % 3, key], rows[(at + 1) % 3, key], scores[now], scores[last])
        if at % _FRAMES_BETWEEN_KEY_CHANGES == 0:
            _change_keys(rows[at % 3], rows[3])
    # No path is worse than one that misses every frame. One that ends in the margin counts for the last frame.
    best = np.full(count, len(hum) * _FRAME_SCORES[0, 0, 0], np.int16)
    for key in range(_KEYS):
        ends = rows[(len(hum) - 1) % 3, key, 2 + _MARGIN_FRAMES :]
        for frame in range(count):
            best[frame] = max(best[frame], ends[frame])
        for frame in range(count, count + _MARGIN_FRAMES):
            best[-1] = max(best[-1], ends[frame])
    return best


def warm_up() -> None:
    """Loads the kernels, for a contour that is read-only as an index's are."""
    best_ends(np.zeros(2, np.int64), np.frombuffer(bytes(CONTOUR_FRAME.itemsize), CONTOUR_FRAME), 1)
