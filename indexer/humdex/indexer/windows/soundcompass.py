"""SoundCompass's windows: a melody cut on its beat grid into vectors of pitch above a base tone.

Songs and queries both go through `vectorise`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import faiss
import numpy as np
from numpy.typing import NDArray

from humdex.indexer.windows.compass_cells import first_own_cells, packed
from humdex.indexer.windows.window_set import EarlierWindows, WindowSet
from humdex.music.arrays import Doubles, Floats, Ints, Longs
from humdex.music.jit import kernel
from humdex.music.melody import MelodyTable, runs_of

REVISION = "2"

BASE_TONES = ("most-common", "mean")
_MOST_CELLS = 256
_MIDI_PITCHES = 128
_ROUNDING_BEATS = 1e-3  # a smaller difference comes from storing beats in single precision
_SONGS_AT_ONCE = 128  # bounds the memory that cutting takes

_Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class CompassParameters:
    """How melodies are cut. The defaults are the paper's. Raises ValueError for values that make no grid."""

    window_beats: int = 16  # longer tells more songs apart, but needs more humming
    slide_beats: int = 4  # shorter lets a hum start in more places, but makes more windows
    cell_beats: float = 0.5  # shorter keeps quick notes, but makes longer vectors
    base_tone: Literal["most-common", "mean"] = "most-common"

    def __post_init__(self) -> None:
        if self.base_tone not in BASE_TONES:
            raise ValueError(f"The base tone must be {' or '.join(BASE_TONES)}, not {self.base_tone!r}.")
        if not 1 <= self.slide_beats <= self.window_beats:
            raise ValueError(
                f"The slide must be from 1 beat to the window's {self.window_beats}, not {self.slide_beats}."
            )
        cells = self.window_beats / self.cell_beats if self.cell_beats > 0 else 0
        if not 2 <= cells <= _MOST_CELLS or abs(cells - round(cells)) > 1e-6:
            raise ValueError(
                f"A window of {self.window_beats} beats must hold a whole number of cells, from 2 to {_MOST_CELLS}."
                f" Cells of {self.cell_beats:g} beats do not fit; 0.5 is an eighth note."
            )

    @property
    def cells(self) -> int:
        return round(self.window_beats / self.cell_beats)


def vectorise(
    semitones: Floats, onset_beats: Doubles, end_beats: Doubles, start_beats: Doubles, parameters: CompassParameters
) -> tuple[Floats, Floats]:
    """The vector (windows, cells) and the base tone (windows) of the window at each of `start_beats`.

    The notes must be in order and must not overlap.
    """
    pitches = np.clip(np.rint(semitones), 0, _MIDI_PITCHES - 1).astype(np.int32)
    first_note = np.maximum(np.searchsorted(onset_beats, start_beats, side="right") - 1, 0)
    cells = np.empty((len(start_beats), parameters.cells), np.float32)
    base_tones = np.empty(len(start_beats), np.float32)
    sums = np.zeros((2, _MIDI_PITCHES))
    _fill_cells(
        pitches, onset_beats, end_beats, start_beats, first_note, float(parameters.cell_beats), sums, cells, base_tones
    )
    if parameters.base_tone == "mean":
        base_tones = cells.mean(axis=1)
    cells -= base_tones[:, None]
    return cells, base_tones


def build_windows(
    melodies: MelodyTable, parameters: CompassParameters, earlier: EarlierWindows | None = None
) -> WindowSet:
    """Every distinct window of every melody, on a grid that starts at the melody's first note.

    The arrays give each window's `melody`, `start_beats` (on that melody's own count) and `base_tone`, and its cells.
    The FAISS index is empty: `compass_cells.poured_blocks` fills it.
    """
    pieces = list(_pieces(melodies, parameters, earlier))
    arrays = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    for array in arrays.values():
        array.flags.writeable = False  # as stored ones are, so that one compiled kernel serves both
    return WindowSet(faiss.IndexFlat(parameters.cells, faiss.METRIC_L1), arrays)


def _pieces(melodies: MelodyTable, parameters: CompassParameters, earlier: EarlierWindows | None) -> Iterator[_Arrays]:
    """The arrays of one run of songs after another. A song's windows depend on no other song."""
    batch = -1 - melodies.song // _SONGS_AT_ONCE
    numbers = np.where(earlier.melody >= 0, earlier.melody, batch) if earlier else batch
    first_cell = first_own_cells(earlier.windows) if earlier else np.zeros(0, np.int64)
    for first, end in runs_of(numbers):
        if earlier and numbers[first] >= 0:
            piece = _copied(earlier.windows, first_cell, numbers[first], numbers[end - 1] + 1)
        else:
            piece = _cut(melodies.part(first, end), parameters)
        yield piece | {"melody": piece["melody"] + first}


def _copied(windows: WindowSet, first_cell: Longs, first_melody: int, end_melody: int) -> _Arrays:
    first, end = windows.arrays["melody"].searchsorted(np.array([first_melody, end_melody], np.int32))
    piece = {name: array[first:end] for name, array in windows.arrays.items()}
    cells = windows.arrays["cells"][first_cell[first] : first_cell[end]]
    return piece | {"melody": piece["melody"] - first_melody, "cells": cells}


def _cut(melodies: MelodyTable, parameters: CompassParameters) -> _Arrays:
    notes, slide = melodies.notes, parameters.slide_beats
    melody_of_note = np.repeat(np.arange(len(melodies), dtype=np.int32), np.diff(melodies.first_note))
    first_onset = notes.onset_beats[melodies.first_note[:-1]].astype(np.float64)
    onsets = notes.onset_beats - first_onset[melody_of_note]
    ends = onsets + notes.duration_beats
    lengths = ends[melodies.first_note[1:] - 1]

    # One time line for them all, with each melody starting on a slide, out of reach of the one before.
    slides = np.ceil((lengths + parameters.window_beats) / slide).astype(np.int64)
    first_slide = np.cumsum(slides) - slides
    shift = (first_slide * slide)[melody_of_note]
    onsets, ends = onsets + shift, ends + shift

    # Only windows in which a note begins, so that the work follows the notes and not the length of the rests.
    with_onset = _without_repeats((onsets / slide).astype(np.int64))
    slides_in_window = math.ceil(parameters.window_beats / slide)
    starts = _without_repeats(np.sort(with_onset[:, None] - np.arange(slides_in_window), axis=None))
    starts = starts[starts >= 0]
    melody = np.searchsorted(first_slide, starts, side="right") - 1
    own_start = (starts - first_slide[melody]) * slide
    inside = (own_start == 0) | (own_start + parameters.window_beats - slide < lengths[melody])
    starts, melody, own_start = starts[inside], melody[inside], own_start[inside]

    vectors, base_tones = vectorise(notes.semitones, onsets, ends, (starts * slide).astype(np.float64), parameters)
    kept = _first_in_each_song(vectors, melodies.song[melody])
    slide_cells = max(round(slide / parameters.cell_beats), 1)
    return {
        "melody": melody[kept].astype(np.int32),
        "start_beats": (own_start + first_onset[melody])[kept].astype(np.float32),
        "base_tone": base_tones[kept],
        **packed(vectors[kept], base_tones[kept], melody[kept].astype(np.int32), slide_cells),
    }


def _without_repeats(ascending: Longs) -> Longs:
    return ascending[np.diff(ascending, prepend=ascending[:1] - 1) > 0]


def _first_in_each_song(vectors: Floats, song: Ints) -> Longs:
    """The rows that repeat no earlier row of their song, judged by a random projection in double precision."""
    weights = np.random.default_rng(0).random(vectors.shape[1])
    # A complex number is a pair that np.unique sorts quickly: (projection, song).
    fingerprints = np.einsum("wc,c->w", vectors, weights) + 1j * song
    return np.sort(np.unique(fingerprints, return_index=True)[1])


@kernel
def _fill_cells(
    pitches: Ints,
    onset_beats: Doubles,
    end_beats: Doubles,
    start_beats: Doubles,
    first_note: Longs,
    cell_beats: float,
    sums: Doubles,
    cells: Floats,
    most_common: Floats,
) -> None:
    """Give each cell the pitch that sounds longest in it, and each window its most common cell.

    A silent cell keeps the pitch before it, and ties go to the lower pitch. `cells` is (windows, cells), and
    `sums` is scratch space (2, pitches), all zero.
    """
    sounding, count = sums[0], sums[1]
    for window in range(len(start_beats)):
        note = first_note[window]
        pitch = base = pitches[note]
        for cell in range(cells.shape[1]):
            start = start_beats[window] + cell * cell_beats
            end = start + cell_beats
            longest = 0.0
            after = note
            while after < len(pitches) and onset_beats[after] < end:
                heard = pitches[after]
                overlap = min(end, end_beats[after]) - max(start, onset_beats[after])
                if overlap > _ROUNDING_BEATS:
                    sounding[heard] += overlap
                    is_longer = sounding[heard] > longest + _ROUNDING_BEATS
                    is_as_long = sounding[heard] > longest - _ROUNDING_BEATS
                    if is_longer or (is_as_long and heard < pitch):
                        pitch = heard
                    longest = max(longest, sounding[heard])
                after += 1
            for passed in range(note, after):
                sounding[pitches[passed]] = 0.0
            note = max(note, after - 1)
            cells[window, cell] = pitch
            count[pitch] += 1
            if count[pitch] > count[base] or (count[pitch] == count[base] and pitch < base):
                base = pitch
        most_common[window] = base
        for cell in range(cells.shape[1]):
            count[int(cells[window, cell])] = 0.0
