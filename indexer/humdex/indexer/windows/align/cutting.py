"""Where a melody is cut into the windows that `align` shortlists.

A hum can only find a window if it is cut in the same places. So windows run between landmarks that a listener would
also pick from the hum alone: they start after a locally long note, and end on the longest note within reach.
"""

from typing import NamedTuple

import numpy as np

from humdex.indexer.windows.align.cells import Line
from humdex.music.arrays import Doubles, Floats, Ints, Longs, read_only
from humdex.music.jit import inlined, kernel

# Each start has one window between each two of these lengths, in notes. Long windows are more telling; short ones fit
# short hums, and survive a slip elsewhere.
_LENGTHS = (5.5, 10.5, 19.0)
_REPEATED_NOTE = 0.6  # what a repeated pitch adds to a length
_LONGEST_WITHOUT_START = 4  # notes; fewer makes a larger index, and leaves less of a hum unused
_FEWEST_NOTES = 3
# What a change of pitch adds to the logarithm of a note's length, for a landmark. It decides in even rhythms.
_CHANGE_SALIENCE, _SEMITONE_SALIENCE, _WIDEST_SALIENT = 0.3, 0.08, 4.0
_TIE = 1e-3  # among equals, the earlier note is the landmark
_OTHER_LENGTH = 0.33  # of the logarithm; notes that differ less have the same rhythm
_REMEMBERED_SHAPES = 1500


class Windows(NamedTuple):
    """Each runs from the onset of note `first` to that of note `last`, as numbered in the MelodyTable."""

    melody: Longs
    first: Longs
    last: Longs

    def cells(self, line: Line) -> Floats:
        return line.cells(line.edge_seconds[self.first], line.edge_seconds[self.last])

    def of(self, rows: Longs | slice) -> "Windows":
        return Windows._make(column[rows] for column in self)


def cut_windows(line: Line, first_note: Ints, *, with_repeats: bool = False) -> Windows:
    """One with the intervals and rhythm of an earlier one of its melody is left out, unless `with_repeats`."""
    remembered = 0 if with_repeats else _REMEMBERED_SHAPES
    first, last = _cut(line.edge_seconds, line.semitones, read_only(first_note), remembered)
    return Windows(np.searchsorted(first_note, first, side="right") - 1, first, last)


@inlined
def _salience(log_seconds: Doubles, semitones: Floats, note: int, timed_note: int) -> float:
    """How clearly `note` stands out, by the interval that leads to it and by the length of `timed_note`."""
    interval = min(abs(semitones[note] - semitones[note - 1]), _WIDEST_SALIENT)
    return float(log_seconds[timed_note] + _CHANGE_SALIENCE * (interval > 0.5) + _SEMITONE_SALIENCE * interval)


@inlined
def _is_start(log_seconds: Doubles, semitones: Floats, note: int, since_start: int) -> bool:
    if note == 0 or (since_start >= _LONGEST_WITHOUT_START and abs(semitones[note] - semitones[note - 1]) > 0.5):
        return True
    here = _salience(log_seconds, semitones, note, note - 1)
    outdoes_earlier = note == 1 or here > _salience(log_seconds, semitones, note - 1, note - 2) + _TIE
    return outdoes_earlier and here > _salience(log_seconds, semitones, note + 1, note) - _TIE


@kernel
def _cut(edges: Doubles, all_semitones: Floats, first_note: Ints, remembered: int) -> tuple[Longs, Longs]:
    most = (len(_LENGTHS) - 1) * len(all_semitones)
    firsts, lasts, count = np.empty(most, np.int64), np.empty(most, np.int64), 0
    shapes = np.empty(most, np.int64)
    for melody in range(len(first_note) - 1):
        origin, notes = first_note[melody], first_note[melody + 1] - first_note[melody]
        semitones, log_seconds = all_semitones[origin : origin + notes], np.empty(notes)
        for note in range(notes):
            log_seconds[note] = np.log(edges[origin + note + 1] - edges[origin + note])
        first_window, latest_start = count, 0
        for start in range(notes - _FEWEST_NOTES + 1):
            if not _is_start(log_seconds, semitones, start, start - latest_start):
                continue
            latest_start, note, length, shape = start, start, 0.0, 0
            for size in range(len(_LENGTHS) - 1):
                last, best = -1, -np.inf
                while note + 1 < notes:
                    step = 1.0 if abs(semitones[note + 1] - semitones[note]) > 0.5 else _REPEATED_NOTE
                    if length + step >= _LENGTHS[size + 1]:
                        break
                    longer = log_seconds[note] - log_seconds[start]
                    note, length = note + 1, length + step
                    interval = int(np.rint(semitones[note] - semitones[start]))
                    shape = shape * 1_000_003 + 3 * interval + (longer > _OTHER_LENGTH) - (longer < -_OTHER_LENGTH)
                    is_whole_melody = start == 0 and note == notes - 1
                    salience = _salience(log_seconds, semitones, note, note)
                    if (length >= _LENGTHS[0] or is_whole_melody) and salience > best + _TIE:
                        last, best, shapes[count] = note, salience, shape
                is_new = last >= 0
                for earlier in range(max(first_window, count - remembered), count):
                    is_new &= shapes[earlier] != shapes[count]
                if is_new:
                    firsts[count], lasts[count] = origin + start, origin + last
                    count += 1
    return firsts[:count].copy(), lasts[:count].copy()
