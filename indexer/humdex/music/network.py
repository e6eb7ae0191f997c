"""A small fully connected network, run with NumPy."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from humdex.music.arrays import Floats


@dataclass(frozen=True)
class Network:
    """Affine layers with a ReLU between each two. A layer is a matrix (inputs, outputs) and a bias."""

    layers: tuple[tuple[Floats, Floats], ...]

    @classmethod
    def load(cls, path: Path) -> "Network":
        with np.load(path) as stored:
            arrays = [stored[name].astype(np.float32) for name in stored.files]
        return cls(tuple(zip(arrays[::2], arrays[1::2], strict=True)))

    def save(self, path: Path) -> None:
        np.savez(path, *(array.astype(np.float16) for layer in self.layers for array in layer))

    def __call__(self, rows: Floats) -> Floats:
        for depth, (matrix, bias) in enumerate(self.layers):
            if depth:
                np.maximum(rows, 0, out=rows)
            rows = rows @ matrix
            rows += bias
        return rows
