"""A stretch of pitch as a fixed number of cells. Songs and hums both go through this code."""

from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Doubles, Floats
from humdex.music.jit import kernel

CELLS = 48
TAIL = 0.08  # a window runs on by this share, into a last note whose own length does not matter
PITCH, PHRASING, ONSETS = 0, 1, 2  # the channels; there is one from ONSETS on for each kind of onset


class Line(NamedTuple):
    """A step function: from `edge_seconds[i]` to `edge_seconds[i + 1]` the pitch is `semitones[i]`.

    `phrasing` says where the line breathes: it is high on a song's long notes and in a hum's gaps.
    `onsets` (steps, kinds) says how surely a note begins with each step. A single row stands for every step.
    """

    edge_seconds: Doubles
    semitones: Floats
    phrasing: Floats
    onsets: Floats

    def cells(self, start_seconds: Doubles, end_seconds: Doubles) -> Floats:
        """The cells (windows, channels, CELLS) of these windows, with pitch relative to each one's base tone.

        Every window has the same number of cells however long it lasts, so tempo drops out as key does.
        """
        return _cells(*self, start_seconds, end_seconds)


@kernel
def _cells(
    edges: Doubles, semitones: Floats, phrasing: Floats, onsets: Floats, starts: Doubles, ends: Doubles
) -> Floats:
    """A cell is the mean of the line over its span, and the base tone is the mean of a window's cells.

    An onset is shared between two cells, in proportion to where it falls.
    """
    cells = np.zeros((len(starts), ONSETS + onsets.shape[1], CELLS), np.float32)
    for window in range(len(starts)):
        now, width = starts[window], (ends[window] - starts[window]) * (1 + TAIL) / CELLS
        step, last_step = max(np.searchsorted(edges, now + 1e-6) - 1, 0), len(semitones) - 1
        total = 0.0
        for cell in range(CELLS):
            cell_end, pitch, breath = now + width, 0.0, 0.0
            while step < last_step and edges[step + 1] < cell_end:
                pitch += semitones[step] * (edges[step + 1] - now)
                breath += phrasing[step] * (edges[step + 1] - now)
                step += 1
                now = edges[step]
                early = (cell_end - now) / width
                for kind in range(onsets.shape[1]):
                    onset = onsets[min(step, len(onsets) - 1), kind]
                    cells[window, ONSETS + kind, cell] += onset * early
                    cells[window, ONSETS + kind, min(cell + 1, CELLS - 1)] += onset * (1 - early)
            cells[window, PITCH, cell] = (pitch + semitones[step] * (cell_end - now)) / width
            cells[window, PHRASING, cell] = (breath + phrasing[step] * (cell_end - now)) / width
            total += cells[window, PITCH, cell]
            now = cell_end
        for cell in range(CELLS):
            cells[window, PITCH, cell] = (cells[window, PITCH, cell] - total / CELLS) / 3  # about unit size
    return cells
