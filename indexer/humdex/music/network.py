"""A small fully connected network, run with NumPy."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from humdex.music.arrays import Floats

_MOST_UNTHREADED_PRODUCTS = 2**18  # OpenBLAS shares a larger matrix product among its threads
_TILE_COLUMNS = 32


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
            rows = _product_on_one_thread(rows, matrix)
            rows += bias
        return rows


def _product_on_one_thread(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`, in tiles that are too small for BLAS to start its threads.

    On a busy machine those threads wait far longer than they compute, and their number is the host program's to set.
    """
    inputs, outputs = matrix.shape
    width = math.gcd(outputs, _TILE_COLUMNS)
    height = _MOST_UNTHREADED_PRODUCTS // (inputs * _TILE_COLUMNS)
    strips = matrix.reshape(inputs, -1, width).swapaxes(0, 1)  # (strips, inputs, width)
    product = np.empty((len(rows), len(strips), width), np.float32)
    for first in range(0, len(rows), height):
        np.matmul(rows[first : first + height], strips, out=product[first : first + height].swapaxes(0, 1))
    return product.reshape(len(rows), outputs)
