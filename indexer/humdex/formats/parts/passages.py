"""What is worth indexing of a line other than the likeliest tune: what can be hummed, and is not indexed already."""

import numpy as np

from humdex.formats.parts.figures import LONG, figures, statements
from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.jit import kernel
from humdex.music.melody import Melody

# Notes kept around a new figure, so that a hum can run into it and a short loop is long enough to hum.
_NOTES_BEFORE, _NOTES_AFTER = 3, 8
_FEWEST_NEW_FIGURES = 3  # in a passage; fewer are a slip or a variant
# What nobody hums. Tighter bounds make a smaller index, and lose tunes that chant, race or leap.
_FEWEST_PITCHES = 3
_QUICKEST_SECONDS, _SLOWEST_SECONDS = 0.13, 1.6  # a note, on average
_REST_SECONDS = 2.2  # a longer wait counts as this long
_MOST_WIDE_LEAPS, _WIDE_LEAP_SEMITONES = 3, 7.5


def new_passages(line: Melody, known_figures: set[int]) -> Melody:
    """The first statement of each hummable figure that is not among `known_figures`, with the notes around it."""
    own = figures(line.semitones, LONG)
    places = np.flatnonzero((statements(own) > 0) & hummable(line.semitones, line.onset_seconds))
    new_places = places[[figure not in known_figures for figure in own[places].tolist()]]
    return line[_around(new_places, len(line), _NOTES_BEFORE, LONG + _NOTES_AFTER)]


def during_rests(line: Melody, melodies: list[Melody], rest_seconds: float, fewest_notes: int) -> Melody:
    """The passages of `line` that fall in long rests of all `melodies`, or before or after them."""
    onsets: Doubles = np.sort(np.concatenate([[-np.inf, np.inf], *(melody.onset_seconds for melody in melodies)]))
    rest = np.searchsorted(onsets, line.onset_seconds) - 1
    is_long = np.diff(onsets) >= rest_seconds
    is_filled = np.bincount(rest, minlength=len(is_long)) >= fewest_notes
    return line[(is_long & is_filled)[rest]]


@kernel
def hummable(semitones: Floats, onset_seconds: Floats) -> Bools:
    """For the figure that starts at each note, whether it is more than a pulse, a pad or a run.

    A broken chord counts, as many a hook is one.
    """
    is_hummable = np.zeros(max(len(semitones) - LONG, 0), np.bool_)
    class_bits = [1 << int(pitch + 0.5) % 12 for pitch in semitones]
    for start in range(len(is_hummable)):
        last = start + LONG
        pitch_classes, pitches, wide_leaps, pace = 0, 0, 0, 0.0
        for note in range(start, last + 1):
            pitch_class = class_bits[note]
            pitches += pitch_classes & pitch_class == 0
            pitch_classes |= pitch_class
            leap = abs(semitones[note] - semitones[max(note - 1, start)])
            pace += min(onset_seconds[note] - onset_seconds[max(note - 1, start)], _REST_SECONDS) / LONG
            wide_leaps += leap > _WIDE_LEAP_SEMITONES
        is_tuneful = pitches >= _FEWEST_PITCHES and wide_leaps <= _MOST_WIDE_LEAPS
        is_hummable[start] = is_tuneful and _QUICKEST_SECONDS <= pace <= _SLOWEST_SECONDS
    return is_hummable


def _around(places: Longs, note_count: int, before: int, after: int) -> Bools:
    is_kept = np.zeros(note_count, bool)
    breaks = (np.flatnonzero(np.diff(places) > before + after) + 1).tolist()
    for first, stop in zip([0, *breaks], [*breaks, len(places)], strict=True):
        if stop - first >= _FEWEST_NEW_FIGURES:
            is_kept[max(places[first] - before, 0) : places[stop - 1] + after + 1] = True
    return is_kept
