"""Which notes of a song each cut of the hum could fall on, given a placement."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from humdex.music.arrays import Doubles, Longs
from humdex.music.jit import kernel
from humdex.search.methods.align.shortlist import Placements
from humdex.search.methods.align.sung_notes import SungNotes, seconds_between

MOST_NOTES = 112  # in a passage

# How far the hum may stray from a steady pace. Wider bands forgive more, and cost time in proportion.
_TOLERANCE_SECONDS = 0.45
_TOLERANCE_GROWTH = 0.17  # for each second away from the window that placed the hum


class Bands(NamedTuple):
    """At cut c, placement p has sung from `fewest[p, c]` to `most[p, c]` notes, counted from `first_note[p]`."""

    first_note: Longs
    end_note: Longs  # where the melody ends
    stretch: Doubles
    fewest: NDArray[np.int16]
    most: NDArray[np.int16]


@kernel
def bands_of(places: Placements, cut_seconds: Doubles, songs: SungNotes, width: float) -> Bands:
    shape = (len(places.note), len(cut_seconds))
    first_note, fewest, most = places.note.copy(), np.empty(shape, np.int16), np.empty(shape, np.int16)
    for p in range(shape[0]):
        pace, early, late, end = 1 / places.stretch[p], 0, 0, places.melody_end[p]
        anchor = places.note[p]
        for cut, seconds in enumerate(cut_seconds):
            outside = max(places.start_seconds[p] - seconds, seconds - places.end_seconds[p], 0.0)
            tolerance = (_TOLERANCE_SECONDS + _TOLERANCE_GROWTH * outside) * width * pace
            expected = (seconds - places.start_seconds[p]) * pace
            if cut == 0:
                earliest = max(places.melody_start[p], anchor - (MOST_NOTES - 30))
                while first_note[p] > earliest and seconds_between(songs, anchor, first_note[p]) > expected - tolerance:
                    first_note[p] -= 1
                early, late, end = first_note[p], first_note[p], min(end, first_note[p] + MOST_NOTES)
            while early < end and seconds_between(songs, anchor, early + 1) <= expected - tolerance:
                early += 1
            while late < end and seconds_between(songs, anchor, late) < expected + tolerance:
                late += 1
            fewest[p, cut], most[p, cut] = early - first_note[p], late - first_note[p]
    return Bands(first_note, places.melody_end, places.stretch, fewest, most)
