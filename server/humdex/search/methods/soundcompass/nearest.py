"""The exact search of SoundCompass's windows, in a flat FAISS L1 index that holds all or a block at a time."""

import faiss
import numpy as np

from humdex.indexer.windows.compass_cells import count_windows, poured_blocks
from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Bools, Floats, Longs

# Few windows of a later block beat those found so far, and FAISS is quicker when asked for few. So it is asked for some
# more than the block's share, and again if they all do.
_SHARES, _SPARE, _GROWTH = 2, 8, 8
_MOST_KEPT_CELLS = 8 << 20  # 32 MB of vectors, which about 17,000 songs of one line fill


def whole_index(windows: WindowSet) -> faiss.Index | None:
    """One index of all the windows, if it is small enough to keep. It takes half as long to search as the blocks."""
    if count_windows(windows) * windows.vectors.d > _MOST_KEPT_CELLS:
        return None
    whole = faiss.clone_index(windows.vectors)
    for _, block in poured_blocks(windows):
        whole.add(block.reconstruct_n(0, block.ntotal))
    return whole


def nearest_windows(
    windows: WindowSet, vector: Floats, wanted: int, is_allowed: Bools | None, whole: faiss.Index | None = None
) -> tuple[Longs, Floats]:
    """The rows and distances that one index of all windows would give: nearest first, and of equals the earliest."""
    rows, distances = np.zeros(0, np.int64), np.zeros(0, np.float32)
    for block, index in [(slice(0, whole.ntotal), whole)] if whole and whole.ntotal else poured_blocks(windows):
        among = None
        if is_allowed is not None:
            bitmap = np.packbits(is_allowed[block], bitorder="little")
            among = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))  # type: ignore[call-arg, arg-type]
        most = min(wanted, index.ntotal)
        count, to_beat = most, np.inf
        if len(rows) == wanted:
            count, to_beat = min(_SHARES * wanted * index.ntotal // block.start + _SPARE, most), distances[-1]
        while True:
            (found_distances,), (found,) = index.search(vector, count, params=among)
            if count == most or found_distances[-1] >= to_beat:
                break
            count = min(count * _GROWTH, most)
        nearer = (found >= 0) & (found_distances < to_beat)
        rows = np.concatenate([rows, found[nearer] + block.start])
        distances = np.concatenate([distances, found_distances[nearer]])
        nearest = np.lexsort((rows, distances))[:wanted]
        rows, distances = rows[nearest], distances[nearest]
    return rows, distances
