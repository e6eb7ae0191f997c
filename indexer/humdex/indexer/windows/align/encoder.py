"""A window's cells to a vector.

There are two encoders, trained together: a song's gives unit vectors, and a hum's gives vectors whose inner product
with those is the log-likelihood of the hum, up to a constant. So the clearer a hum, the longer its vector.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from humdex.indexer.windows.align.cells import CELLS, PHRASING, PITCH
from humdex.music.arrays import Floats
from humdex.music.jit import kernel
from humdex.music.network import Network, load_networks

DIMENSIONS = 48
PATCH_CELLS, _PATCH_STRIDE = 8, 4
PATCHES = (CELLS - PATCH_CELLS) // _PATCH_STRIDE + 1


@kernel
def patches_of(cells: Floats) -> Floats:
    """Overlapping runs of cells (windows, PATCHES, 1 + channels * PATCH_CELLS).

    Each starts with its mean pitch, and its other pitches are relative to that, so an interval looks the same wherever
    it stands. The factors bring every input to about unit size.
    """
    windows, channels, _ = cells.shape
    patches = np.empty((windows, PATCHES, 1 + channels * PATCH_CELLS), np.float32)
    for window in range(windows):
        for patch in range(PATCHES):
            first, mean = patch * _PATCH_STRIDE, np.float32(0)
            for cell in range(PATCH_CELLS):
                mean += cells[window, PITCH, first + cell] / np.float32(PATCH_CELLS)
            patches[window, patch, 0] = 2 * mean
            for cell in range(PATCH_CELLS):
                patches[window, patch, 1 + cell] = 3 * (cells[window, PITCH, first + cell] - mean)
                for channel in range(PHRASING, channels):
                    patches[window, patch, 1 + channel * PATCH_CELLS + cell] = 2 * cells[window, channel, first + cell]
    return patches


@dataclass(frozen=True)
class Encoder:
    """A convolution, which is `patch` applied to every patch, and then `whole` on all of its outputs."""

    patch: Network
    whole: Network

    @classmethod
    def load(cls, path: Path) -> "Encoder":
        return cls(**load_networks(path))

    def __call__(self, cells: Floats) -> Floats:
        """Vectors (windows, DIMENSIONS)."""
        patches = patches_of(cells).reshape(len(cells) * PATCHES, -1)
        features = self.patch(patches)
        np.maximum(features, 0, out=features)
        features[:, 0] = patches[:, 0]  # the mean pitch passes straight through
        return self.whole(features.reshape(len(cells), -1))
