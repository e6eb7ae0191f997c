"""The FAISS index of `align`'s windows: inverted lists of 4-bit product codes, which FAISS scans with SIMD.

The centroids and codebooks are shipped and not trained on the collection. So a window's code depends on nothing but its
melody, and an update that copies codes gives the same index as a build from nothing.
"""

import functools
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from humdex.indexer.windows.align.cells import Line
from humdex.indexer.windows.align.cutting import Windows, cut_windows
from humdex.indexer.windows.align.encoder import DIMENSIONS, Encoder
from humdex.indexer.windows.align.phrasing import sung_line
from humdex.indexer.windows.window_set import EarlierWindows, WindowSet
from humdex.music.arrays import Floats, Ints, Longs
from humdex.music.cores import CORES
from humdex.music.melody import MelodyTable

REVISION = "3"  # change it with the song encoder or the codebooks, or with how windows are cut

SONG_ENCODER_PATH = Path(__file__).with_name("song_encoder.npz")
CODEBOOKS_PATH = Path(__file__).with_name("codebooks.npz")
CODE_BITS = 4  # for each dimension
# The number of lists, for collections from so many notes on. More lists make a search quicker, and building slower.
LISTS = {0: 32, 30_000: 256, 400_000: 2048}

# An id holds a window's melody, its first note within that, and the number of notes after the first.
_MELODY_SHIFT, _FIRST_SHIFT = 32, 6
_BATCH = 1024  # windows whose patches fit the cache


def windows_of(ids: Longs, first_note: Ints) -> Windows:
    melody, within = np.divmod(ids, 1 << _MELODY_SHIFT)
    first = first_note[melody] + (within >> _FIRST_SHIFT)
    return Windows(melody, first, first + within % (1 << _FIRST_SHIFT))


def song_vectors(windows: Windows, line: Line) -> Floats:
    vectors = _song_encoder()(windows.cells(line))
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + np.float32(1e-9)
    return vectors


def build_windows(melodies: MelodyTable, earlier: EarlierWindows | None = None) -> WindowSet:
    lists = lists_for(len(melodies.notes))
    if earlier and faiss.extract_index_ivf(earlier.windows.vectors).nlist == lists:
        index, missing = _carried_over(earlier)
        return WindowSet(add_windows(index, melodies, missing), {})
    return WindowSet(add_windows(empty_index(lists), melodies, np.arange(len(melodies))), {})


def lists_for(notes: int) -> int:
    return max(lists for least, lists in LISTS.items() if notes >= least)


def empty_index(lists: int) -> faiss.Index:
    centroids, codebook = _codebooks(lists)
    quantiser = faiss.IndexFlatIP(DIMENSIONS)
    quantiser.add(centroids)
    index: Any = faiss.IndexIVFPQFastScan(
        quantiser, DIMENSIONS, lists, DIMENSIONS, CODE_BITS, faiss.METRIC_INNER_PRODUCT
    )
    index.by_residual = index.is_trained = True
    faiss.copy_array_to_vector(codebook.ravel(), index.pq.centroids)
    return index  # type: ignore[no-any-return]


def add_windows(index: faiss.Index, melodies: MelodyTable, numbers: Longs) -> faiss.Index:
    """Adds the windows of the melodies with these numbers."""
    if not len(numbers):
        return index
    some = melodies if len(numbers) == len(melodies) else MelodyTable.of_songs([[melodies[n]] for n in numbers])
    line = sung_line(some)
    windows = cut_windows(line, some.first_note)
    within = (windows.first - some.first_note[windows.melody]) << _FIRST_SHIFT | (windows.last - windows.first)
    ids = numbers[windows.melody] << _MELODY_SHIFT | within
    # Not an index to a core, merged at the end: FAISS's merge_from can write past the end of a fast-scan list.
    with ThreadPoolExecutor(CORES) as pool:
        for rows in np.array_split(np.arange(len(ids)), len(ids) // (64 * _BATCH) + 1):
            batches = [windows.of(batch) for batch in np.array_split(rows, len(rows) // _BATCH + 1)]
            index.add_with_ids(np.vstack(list(pool.map(song_vectors, batches, repeat(line)))), ids[rows])
    return index


def _carried_over(earlier: EarlierWindows) -> tuple[faiss.Index, Longs]:
    """The earlier codes under their melodies' new numbers, and the numbers of the melodies that have none."""
    gone = len(earlier.melody)
    renumbered, carried = np.full(len(earlier.first_note) - 1, gone), np.flatnonzero(earlier.melody >= 0)
    renumbered[earlier.melody[carried]] = carried
    index: Any = faiss.clone_index(earlier.windows.vectors)
    for each in range(index.nlist):
        if size := index.invlists.list_size(each):
            ids = faiss.rev_swig_ptr(index.invlists.get_ids(each), size)
            melody = ids >> _MELODY_SHIFT
            ids += (renumbered[melody] - melody) << _MELODY_SHIFT
    if (renumbered == gone).any():
        index.remove_ids(faiss.IDSelectorRange(gone << _MELODY_SHIFT, (gone + 1) << _MELODY_SHIFT))
        _clear_free_places(index)
    return index, np.setdiff1d(np.arange(gone), renumbered)


def _clear_free_places(index: Any) -> None:
    """FAISS leaves removed codes in a list's last block, and would mix their bits into the next ones that are added."""
    packer, zeros = index.get_CodePacker(), np.zeros(index.code_size, np.uint8)
    for each in range(index.nlist):
        size = index.invlists.list_size(each)
        if free := -size % index.bbs:
            blocks = faiss.rev_swig_ptr(index.invlists.get_codes(each), (size + free) // index.bbs * packer.block_size)
            for place in range(size, size + free):
                packer.pack_1(zeros, place, blocks.reshape(-1, packer.block_size))


@functools.cache
def _song_encoder() -> Encoder:
    return Encoder.load(SONG_ENCODER_PATH)


@functools.cache
def _codebooks(lists: int) -> tuple[Floats, Floats]:
    """The lists' centroids (lists, DIMENSIONS), and the values (DIMENSIONS, 16) that stand for what they leave."""
    with np.load(CODEBOOKS_PATH) as stored:
        return stored[f"centroids_{lists}"].astype(np.float32), stored[f"codebook_{lists}"].astype(np.float32)
