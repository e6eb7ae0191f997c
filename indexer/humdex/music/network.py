"""A small fully connected network, run with NumPy."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from humdex.music.arrays import Floats
from humdex.music.jit import between, kernel

_MOST_UNTHREADED_PRODUCTS = 2**18  # OpenBLAS shares a larger matrix product among its threads


@dataclass(frozen=True)
class Network:
    """Affine layers with a ReLU between each two. A layer is a matrix (inputs, outputs) and a bias."""

    layers: tuple[tuple[Floats, Floats], ...]

    @classmethod
    def load(cls, path: Path) -> "Network":
        """The only network of a file."""
        (network,) = load_networks(path).values()
        return network

    def save(self, path: Path) -> None:
        save_networks(path, network=self)

    @cached_property
    def _strips(self) -> list[Floats]:
        """Each matrix as strips of columns (strips, inputs, width). Tall matrices are quicker in narrower strips."""
        strips = []
        for matrix, _ in self.layers:
            inputs, outputs = matrix.shape
            width = math.gcd(outputs, 16 if inputs > 256 else 32)
            strips.append(np.ascontiguousarray(matrix.reshape(inputs, -1, width).swapaxes(0, 1)))
        return strips

    def __call__(self, rows: Floats) -> Floats:
        for depth, (strips, (_, bias)) in enumerate(zip(self._strips, self.layers, strict=True)):
            rows = _product_on_one_thread(rows, strips)
            _add_bias(rows, bias, 0.0 if depth < len(self.layers) - 1 else -np.inf)
        return rows


def load_networks(path: Path) -> dict[str, Network]:
    """The networks of a file, by name. Its arrays are called NAME_0, NAME_1 and so on: a matrix, a bias, a matrix..."""
    arrays: dict[str, list[Floats]] = {}
    with np.load(path) as stored:
        for key in stored.files:
            arrays.setdefault(key.rpartition("_")[0], []).append(stored[key].astype(np.float32))
    return {name: Network(tuple(zip(own[::2], own[1::2], strict=True))) for name, own in arrays.items()}


def save_networks(path: Path, **networks: Network) -> None:
    arrays: dict[str, Any] = {
        f"{name}_{number}": array.astype(np.float16)
        for name, network in networks.items()
        for number, array in enumerate(chain(*network.layers))
    }
    np.savez(path, **arrays)


@kernel
def _add_bias(rows: Floats, bias: Floats, least: float) -> None:
    """With the ReLU in the same pass. NumPy takes longer to add to many short rows than to multiply them."""
    for row in range(len(rows)):
        for unit in range(len(bias)):
            rows[row, unit] = between(rows[row, unit] + bias[unit], least, np.inf)


def _product_on_one_thread(rows: Floats, strips: Floats) -> Floats:
    """`rows` times the matrix of these strips, in tiles that are too small for BLAS to start its threads.

    On a busy machine those threads wait far longer than they compute, and their number is the host program's to set.
    """
    count, inputs, width = strips.shape
    height = _MOST_UNTHREADED_PRODUCTS // (inputs * max(width, 16))
    product = np.empty((len(rows), count, width), np.float32)
    for first in range(0, len(rows), height):
        np.matmul(rows[first : first + height], strips, out=product[first : first + height].swapaxes(0, 1))
    return product.reshape(len(rows), count * width)
