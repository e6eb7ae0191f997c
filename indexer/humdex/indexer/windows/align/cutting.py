"""The windows that `align` shortlists: where they are cut, and their FAISS index."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned
from threadpoolctl import threadpool_limits

from humdex.indexer.windows.align.phrasing import sung_line
from humdex.indexer.windows.align.vectors import DIMENSIONS, SONG_NETWORK_PATH, Line, vectors_of
from humdex.indexer.windows.window_set import EarlierWindows, WindowSet
from humdex.music.arrays import Doubles, Floats, Ints, Longs
from humdex.music.cores import CORES
from humdex.music.jit import kernel
from humdex.music.melody import MelodyTable

REVISION = "1"  # change it with the song network, or with how windows are cut


@dataclass(frozen=True)
class WindowSize:
    """Lengths are counted in notes, a repeated pitch as half of one, so that every window says about as much."""

    notes: float  # longer windows are more telling; shorter ones fit short hums and survive a slip elsewhere
    slide_notes: float  # a longer slide makes a smaller index, but leaves more of a short hum unused


SIZES = (WindowSize(notes=7, slide_notes=2), WindowSize(notes=12, slide_notes=4))
_FEWEST_NOTES = 3
_PHRASE_START = 0.5  # a window always starts after a note with this much phrasing
_COUNT_BITS = 6
_BATCH = 4096
_MOST_UNDIVIDED = 10_000  # windows; so few are searched in full
_MOST_LISTS = 4096  # more lists make a search more exact, and building slower


def notes_of(ids: Longs) -> tuple[Longs, Longs]:
    """An id holds a window's first note in the MelodyTable and its length. Returns its first note and its last."""
    first = ids >> _COUNT_BITS
    return first, first + (ids & (1 << _COUNT_BITS) - 1)


@kernel
def _cut(edges: Doubles, semitones: Floats, phrasing: Floats, first_note: Ints, size: float, slide: float) -> Longs:
    """The ids of each melody's windows, leaving out any with the same intervals and rhythm as an earlier one."""
    ids, count = np.empty(len(semitones), np.int64), 0
    shapes = np.empty(len(semitones), np.int64)
    for melody in range(len(first_note) - 1):
        first, last = first_note[melody], first_note[melody + 1] - 1
        melody_start, since_window, reached_end = count, slide, False
        for start in range(first, last - _FEWEST_NOTES + 2):
            starts_phrase = start == first or phrasing[start - 1] >= _PHRASE_START
            changes = semitones[start] != semitones[start - 1]
            since_window += 1.0 if changes else 0.5
            if not (changes or starts_phrase):
                continue
            end, length, shape = start, 0.0, 0
            while end < last and (length < size or (semitones[end] == semitones[end - 1] and length < size + 2)):
                end += 1
                length += 1.0 if semitones[end] != semitones[end - 1] else 0.5
                longer = (edges[end] - edges[end - 1]) / (edges[start + 1] - edges[start])
                shape = shape * 1_000_003 + 3 * int(semitones[end] - semitones[start]) + (longer > 1.4) - (longer < 0.7)
            if reached_end and not (starts_phrase and length >= 0.75 * size):
                break
            reached_end = end == last
            seen = False
            for earlier in shapes[max(melody_start, count - 1000) : count]:
                seen |= earlier == shape
            if not seen and (since_window >= slide or starts_phrase or reached_end):
                ids[count], shapes[count] = start << _COUNT_BITS | (end - start), shape
                count += 1
                since_window = 0.0
            elif seen:
                since_window = 0.0
    return ids[:count]


def window_ids(line: Line, first_note: Ints) -> Longs:
    arrays = (line.edge_seconds, line.semitones, line.phrasing, np.array(first_note))
    ids = np.sort(np.concatenate([_cut(*arrays, float(size.notes), float(size.slide_notes)) for size in SIZES]))
    return ids[np.diff(ids, prepend=-1) > 0]  # a short melody is one window at both sizes


def window_cells(line: Line, ids: Longs) -> Floats:
    first, end = notes_of(ids)
    return line.cells(line.edge_seconds[first], line.edge_seconds[end])


def _centroids(sample: Floats, count: int) -> Floats:
    kmeans = faiss.Kmeans(DIMENSIONS, count, niter=4, spherical=True, min_points_per_centroid=1, seed=0)
    kmeans.train(sample)
    return np.asarray(kmeans.centroids)


def build_windows(melodies: MelodyTable, earlier: EarlierWindows | None = None) -> WindowSet:
    line = sung_line(melodies)
    ids = window_ids(line, melodies.first_note)
    lists = min(int(4 * np.sqrt(len(ids))), _MOST_LISTS) if len(ids) > _MOST_UNDIVIDED else 1
    # Among unit vectors, the largest inner product finds the nearest list at the speed of a matrix product.
    quantiser = faiss.IndexFlatIP(DIMENSIONS)
    if lists > 1:
        sample = np.random.default_rng(0).choice(ids, 20 * lists, replace=False)
        quantiser.add(_centroids(vectors_of(window_cells(line, sample), SONG_NETWORK_PATH), lists))
    else:
        quantiser.add(np.zeros((1, DIMENSIONS), np.float32))
    index = faiss.IndexIVFFlat(quantiser, DIMENSIONS, lists, faiss.METRIC_L1)

    def placed(batch: Longs) -> tuple[Floats, Longs, Longs]:
        faiss.omp_set_num_threads(1)
        vectors = vectors_of(window_cells(line, batch), SONG_NETWORK_PATH)
        return vectors, quantiser.assign(vectors, 1).ravel(), batch

    # A batch to a core is faster than NumPy's and FAISS's own threads, which wait on each other.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(CORES) as pool:
        for vectors, nearest_lists, batch in pool.map(placed, np.array_split(ids, len(ids) // _BATCH + 1)):
            add_preassigned(index, vectors, nearest_lists, batch)  # type: ignore[no-untyped-call]
    return WindowSet(index, {})
