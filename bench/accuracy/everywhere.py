"""Aligning with no shortlist."""

import numpy as np

from humdex.music.arrays import Longs
from humdex.search.methods.align.contour import Contour
from humdex.search.methods.align.search import Align
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.shortlist import Effort, Placements, Shortlist

_STRETCHES = (0.55, 0.8, 1.15, 1.65)
_STRIDE_NOTES = 3  # a band is wide enough to begin on any of them
_BATCH = 20_000


class Everywhere(Shortlist):
    """Aligns the hum to every few notes of these melodies, at several paces, and offers the cheapest places."""

    def __init__(self, align: Align, melodies: Longs) -> None:
        first_note = align.melodies.first_note.astype(np.int64)
        note = np.concatenate([np.arange(first_note[m], first_note[m + 1] - 1, _STRIDE_NOTES) for m in melodies])
        stretch, note = np.repeat(_STRETCHES, len(note)), np.tile(note, len(_STRETCHES))
        melody, zeros = np.searchsorted(first_note, note, side="right") - 1, np.zeros(len(note))
        self._align = align
        self._places = Placements(melody, first_note[melody], first_note[melody + 1], note, zeros, zeros, stretch)

    def placements(self, contour: Contour, hum: Segments, tempo_bpm: float | None, effort: Effort) -> Placements:
        rows = np.arange(len(self._places.note))
        batches = np.array_split(rows, len(rows) // _BATCH + 1)
        costs = np.concatenate([self._align.paths(hum, self._places.of(b), retrace=False).cost for b in batches])
        return self._places.of(np.argsort(costs)[: effort.placements])
