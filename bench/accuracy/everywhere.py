"""Aligning with no shortlist."""

import numpy as np

from humdex.music.arrays import Longs
from humdex.search.methods.align.ranking import best_first
from humdex.search.methods.align.search import Align
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.shortlist import Placements

_STRETCHES = (0.55, 0.8, 1.15, 1.65)
_STRIDE_NOTES = 3  # a band is wide enough to begin on any of them
_KEPT = 8


def best_places_in(align: Align, hum: Segments, melodies: Longs) -> Placements:
    """Aligns the hum to every few notes of these melodies, at several paces, and gives the cheapest places."""
    first_note = align.melodies.first_note.astype(np.int64)
    note = np.concatenate([np.arange(first_note[m], first_note[m + 1] - 1, _STRIDE_NOTES) for m in melodies])
    stretch, note = np.repeat(_STRETCHES, len(note)), np.tile(note, len(_STRETCHES))
    melody, zeros = np.searchsorted(first_note, note, side="right") - 1, np.zeros(len(note))
    places = Placements(melody, first_note[melody], first_note[melody + 1], note, zeros, zeros, stretch)
    return places.of(best_first(align.ranker.quick_costs(hum, places))[:_KEPT])
