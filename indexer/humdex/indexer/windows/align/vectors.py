"""A stretch of pitch as a vector. Songs and hums both go through this code."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Doubles, Floats
from humdex.music.jit import kernel
from humdex.music.network import Network

CELLS = 40
DIMENSIONS = 32
TAIL = 0.08  # a window runs on by this share, into a last note whose own length does not matter
SONG_NETWORK_PATH = Path(__file__).with_name("song_network.npz")


class Line(NamedTuple):
    """A step function: from `edge_seconds[i]` to `edge_seconds[i + 1]` the pitch is `semitones[i]`.

    `phrasing` says where the line breathes: it is high on a song's long notes and in a hum's gaps.
    """

    edge_seconds: Doubles
    semitones: Floats
    phrasing: Floats

    def cells(self, start_seconds: Doubles, end_seconds: Doubles) -> Floats:
        """Each window's cells (windows, 2 * CELLS): pitch relative to the base tone, then phrasing.

        Every window has the same number of cells however long it lasts, so tempo drops out as key does.
        """
        return _cells(self.edge_seconds, self.semitones, self.phrasing, start_seconds, end_seconds)


@kernel
def _cells(edges: Doubles, semitones: Floats, phrasing: Floats, starts: Doubles, ends: Doubles) -> Floats:
    """A cell is the mean of the line over its span, and the base tone is the mean of a window's cells."""
    cells = np.empty((len(starts), 2 * CELLS), np.float32)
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
            cells[window, cell] = (pitch + semitones[step] * (cell_end - now)) / width
            cells[window, CELLS + cell] = (breath + phrasing[step] * (cell_end - now)) / width
            total += cells[window, cell]
            now = cell_end
        for cell in range(CELLS):
            cells[window, cell] = (cells[window, cell] - total / CELLS) / 3  # about unit size, for the network
    return cells


_network = functools.cache(Network.load)


def vectors_of(cells: Floats, network_path: Path) -> Floats:
    """Unit vectors (windows, DIMENSIONS). The songs' network and the hums' were trained together, so that a passage
    lies near the ways in which people sing it."""
    vectors = _network(network_path)(cells)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + np.float32(1e-9)
    return vectors
