"""Aligns a figure with passages note by note: a banded edit distance whose costs are those of a typist's slips."""

from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Doubles, Longs
from humdex.music.jit import inlined, kernel
from humdex.search.typed.figure import RHYTHM_TOLERANCE, Figure
from humdex.search.typed.note_bytes import NoteBytes

_WRONG_NOTE, _NEARLY_RIGHT_NOTE = 7.0, 5.5  # the second is off by a tone at most
_MISSING_NOTE, _EXTRA_NOTE = 5.0, 6.5
_MISCOUNTED_REPEAT = 4.5  # a missing or extra note that repeats its neighbour
_WRONG_STEP = 8.0  # after which the notes go on in another key
_CONTOUR_ERROR = 5.0
_WRONG_OCTAVE = 3.0  # of a step, so one misplaced note pays twice
_LEFT_OVER, _EACH_FURTHER_LEFT_OVER = 6.5, 3.0  # typed notes before or after the passage

# A step's rhythm is evidence both ways. Most steps in any song are between equal lengths, so those say least.
_EVEN_RHYTHM_GAIN, _UNEVEN_RHYTHM_GAIN, _WRONG_RHYTHM = 0.3, 1.2, 1.0
_LEAST_BAND, _NOTES_TO_WIDEN_BAND, _WIDEST_BAND = 2, 10, 8

# The moves into a cell, by how many typed notes and notes of the song they advance.
_START, _ONWARD, _PAST_WRONG, _PAST_MISSING, _PAST_EXTRA = range(5)
_TYPED_ADVANCE, _SONG_ADVANCE = (0, 1, 2, 1, 2), (0, 1, 2, 2, 1)


class Passages(NamedTuple):
    melody: Longs
    start: Longs  # about which of the melody's notes the first typed note falls on


def rhythm_gains(figure: Figure) -> Doubles:
    """How much likelier each typed length is if it comes from a song that has it than if it comes from any song."""
    gains = np.where(abs(figure.length_changes) > RHYTHM_TOLERANCE, _UNEVEN_RHYTHM_GAIN, _EVEN_RHYTHM_GAIN)
    gains[0] = 0
    return gains * figure.has_lengths


def align(notes: NoteBytes, passages: Passages, figure: Figure, bounds: Doubles) -> tuple[Doubles, Longs]:
    """Each passage's cost, and [passage, typed note] the note of the collection that it falls on, or -1.

    A passage that cannot cost less than its bound is given up, and costs infinity. A right rhythm makes a cost less.
    """
    count, gains = len(figure.steps), rhythm_gains(figure)
    band = min(_LEAST_BAND + count // _NOTES_TO_WIDEN_BAND, _WIDEST_BAND)
    costs, paths = bounds + gains.sum(), np.full((len(bounds), count), -1, np.int64)
    table = np.empty((count, 2 * band + 3))
    left_over = np.append(0, _LEFT_OVER + _EACH_FURTHER_LEFT_OVER * np.arange(count - 1))
    before, after = left_over + np.cumsum(gains), left_over[::-1] + gains.sum() - np.cumsum(gains)
    rhythm_costs = gains + _WRONG_RHYTHM * figure.has_lengths
    _align(notes, passages, figure, rhythm_costs, before, after, table, np.empty(table.shape, np.int64), costs, paths)
    return costs - gains.sum(), paths


@inlined
def _step(interval: np.int64, is_contour: bool) -> int:
    return int(np.sign(interval) + 1 if is_contour else interval % 12)


@kernel
def _align(
    notes: NoteBytes,
    passages: Passages,
    figure: Figure,
    rhythm_costs: Doubles,
    left_before: Doubles,
    left_after: Doubles,
    table: Doubles,
    moves: Longs,
    costs: Doubles,
    paths: Longs,
) -> None:
    """`costs` comes in as the bounds. Column c of row t of `table` puts typed note t on note origin + t + c."""
    pitches, lengths, start_costs, first_note = notes
    is_contour, _, steps, skips, intervals, interval_is_known, length_changes = figure
    count, columns = table.shape
    for passage in range(len(costs)):
        first, end = first_note[passages.melody[passage]], first_note[passages.melody[passage] + 1]
        origin = first + passages.start[passage] - columns // 2
        best, best_row, best_column, least_above = costs[passage], -1, 0, 0.0
        for typed in range(count):
            least_in_row, rhythm_cost = np.inf, rhythm_costs[typed]
            for column in range(columns):
                note, cost, move = origin + typed + column, np.inf, _START
                inside = first <= note < end and 0 < column < columns - 1
                if inside:
                    cost = start_costs[note] + left_before[typed]
                if inside and typed and note > first:
                    interval = np.int64(pitches[note]) - np.int64(pitches[note - 1])
                    step = _step(interval, is_contour)
                    onward = table[typed - 1, column]
                    if step != steps[typed]:
                        onward += _CONTOUR_ERROR if is_contour else _WRONG_STEP
                    elif interval_is_known[typed] and interval != intervals[typed]:
                        onward += _WRONG_OCTAVE
                    change = np.int64(lengths[note]) - np.int64(lengths[note - 1]) - length_changes[typed]
                    # A song may rest for any time after the last typed note.
                    if change < -RHYTHM_TOLERANCE or (change > RHYTHM_TOLERANCE and typed < count - 1):
                        onward += rhythm_cost
                    if onward < cost:
                        cost, move = onward, _ONWARD

                    skip = -1
                    if note > first + 1:
                        skip = step if is_contour else _step(interval + pitches[note - 1] - pitches[note - 2], False)
                    if skip == steps[typed]:
                        error = _MISCOUNTED_REPEAT if step == 0 or step == skip else _MISSING_NOTE
                        mended = table[typed - 1, column - 1] + (_CONTOUR_ERROR if is_contour else error) + rhythm_cost
                        if mended < cost:
                            cost, move = mended, _PAST_MISSING
                    if typed > 1 and step == skips[typed]:
                        error = _MISCOUNTED_REPEAT if steps[typed] == 0 or steps[typed - 1] == 0 else _EXTRA_NOTE
                        mended = table[typed - 2, column + 1] + (_CONTOUR_ERROR if is_contour else error) + rhythm_cost
                        if mended < cost:
                            cost, move = mended, _PAST_EXTRA
                    if typed > 1 and skip == skips[typed] and not is_contour:
                        error = _NEARLY_RIGHT_NOTE if (step - steps[typed] + 14) % 12 <= 4 else _WRONG_NOTE
                        mended = table[typed - 2, column] + error + rhythm_cost
                        if mended < cost:
                            cost, move = mended, _PAST_WRONG
                table[typed, column], moves[typed, column] = cost, move
                least_in_row = min(least_in_row, cost)
                if cost + left_after[typed] < best:
                    best, best_row, best_column = cost + left_after[typed], typed, column
            if min(least_in_row, least_above, left_before[typed]) >= best:
                break
            least_above = least_in_row

        costs[passage] = best if best_row >= 0 else np.inf
        typed, column = best_row, best_column
        while typed >= 0:
            paths[passage, typed], move = origin + typed + column, moves[typed, column]
            if move == _START:
                break
            typed, column = typed - _TYPED_ADVANCE[move], column + _TYPED_ADVANCE[move] - _SONG_ADVANCE[move]
