"""How SoundCompass's vectors are kept: as whole pitches, a byte to a cell, which overlapping windows share.

That takes about a tenth of the room of the vectors, and gives them back bit for bit.
"""

from collections.abc import Iterator
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Floats, Ints, Longs
from humdex.music.jit import kernel

Bytes = NDArray[np.uint8]

_BLOCK_CELLS = 1 << 19  # 2 MB of vectors; smaller blocks make a search slower, and larger ones take more memory


def packed(vectors: Floats, base_tones: Floats, melody: Ints, slide_cells: int) -> dict[str, Bytes]:
    """`cells` has the windows' pitches end to end, less each one's first `shared_cells`, which end the one before."""
    pitches = np.rint(vectors + base_tones[:, None]).astype(np.uint8)
    overlap = pitches.shape[1] - slide_cells
    follows_on = (melody[1:] == melody[:-1]) & (pitches[1:, :overlap] == pitches[:-1, slide_cells:]).all(axis=1)
    shared_cells = (np.append(False, follows_on) * overlap).astype(np.uint8)
    return {"cells": pitches[np.arange(pitches.shape[1]) >= shared_cells[:, None]], "shared_cells": shared_cells}


def count_windows(windows: WindowSet) -> int:
    return len(windows.arrays["shared_cells"])


def first_own_cells(windows: WindowSet) -> Longs:
    """Where in `cells` each window's unshared cells start, and then the number of cells."""
    return np.append(0, np.cumsum(windows.vectors.d - windows.arrays["shared_cells"].astype(np.int64)))


def poured_blocks(windows: WindowSet) -> Iterator[tuple[slice, faiss.Index]]:
    """Fills a copy of the set's exact L1 index with one block of windows after another. Gives the block's rows too."""
    index: Any = faiss.clone_index(windows.vectors)
    arrays = windows.arrays
    total, block, cell = count_windows(windows), _BLOCK_CELLS // index.d, 0
    for first in range(0, total, block):
        count = min(block, total - first)
        if count != index.ntotal:
            index.reset()
            index.add(np.zeros((count, index.d), np.float32))
            vectors = faiss.rev_swig_ptr(index.get_xb(), count * index.d).reshape(count, index.d)
        rows = slice(first, first + count)
        cell = _pour(arrays["cells"], cell, arrays["shared_cells"][rows], arrays["base_tone"][rows], vectors)
        yield rows, index


def all_vectors(windows: WindowSet) -> Floats:
    """(windows, cells)"""
    return np.concatenate([index.reconstruct_n(0, index.ntotal) for _, index in poured_blocks(windows)])


@kernel
def _pour(cells: Bytes, next_cell: int, shared_cells: Bytes, base_tones: Floats, vectors: Floats) -> int:
    """Fills `vectors` (windows, cells), and returns where the next window's own cells start."""
    width = vectors.shape[1]
    for window in range(len(vectors)):
        first, base_tone = next_cell - np.int64(shared_cells[window]), base_tones[window]
        for cell in range(width):
            # With an unsigned index there is no test for a negative one, and the loop vectorises.
            vectors[window, cell] = np.float32(cells[np.uint64(first + cell)]) - base_tone
        next_cell = int(first + width)
    return next_cell
