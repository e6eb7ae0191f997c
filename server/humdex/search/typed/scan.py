"""Each melody's best place for a figure: approximate string matching over the whole collection.

The table of costs has a row for each typed note and a column for each note of the collection. A cell depends only on
the two rows above it, and is one byte, so a row is computed 32 or 64 columns to an instruction.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from humdex.music.arrays import Longs
from humdex.music.jit import inlined, kernel
from humdex.search.typed.figure import RHYTHM_TOLERANCE, Figure
from humdex.search.typed.note_bytes import OPENING, Bytes, NoteBytes

u8 = np.uint8  # numba widens every sum, and only a cast back keeps the loop in bytes
Byte = Any

INEXACT = 128  # a bit that is set in the cost of every passage but those that hold the figure exactly
HOPELESS = INEXACT + 100  # costs stop here, so that they cannot overflow
# Rough forms of the costs in `judging`.
_OTHER_KEY, _OTHER_OCTAVE, _OTHER_RHYTHM, _NOTE_ERROR, _OTHER_STEP = 1, 2, 2, 5, 7
_MOST_TIMED_NOTES = 40  # with more, a wrong rhythm could carry the cost of an exact passage into INEXACT
_NO_STEP = 64  # into the first note of a melody
_BLOCK_NOTES = 4096  # the rows of a block stay in the processor's first cache


class Pattern(NamedTuple):
    """Figures of one length, in bytes. A range runs from its least value to that plus its extent."""

    is_contour: bool
    steps: Bytes  # the range that is exact
    exact_extents: Bytes
    least_steps: Bytes  # the range that it would have in other keys
    step_extents: Bytes
    least_skips: Bytes
    skip_extents: Bytes
    intervals: Bytes
    octave_costs: Bytes
    least_length_changes: Bytes
    rhythm_cost: int

    @classmethod
    def of(cls, literal: Sequence[Figure], in_any_key: Sequence[Figure], notes: int) -> "Pattern":
        """Of the first `notes`. Whatever holds one of `literal` exactly is exact, and so is a mixture of them."""
        figure, steps = literal[0], np.array([one.steps for one in literal])
        one_octave = np.all([one.interval_is_known & (one.intervals == figure.intervals) for one in literal], axis=0)
        one_rhythm = all(one.has_lengths and (one.length_changes == figure.length_changes).all() for one in literal)
        columns = (
            steps.min(axis=0),
            np.ptp(steps, axis=0),
            *_ranges(np.array([one.steps for one in (figure, *in_any_key)])),
            *_ranges(np.array([one.skips for one in (figure, *in_any_key)])),
            figure.intervals,
            one_octave * _OTHER_OCTAVE,
            figure.length_changes - RHYTHM_TOLERANCE,
        )
        rhythm_cost = _OTHER_RHYTHM * (one_rhythm and min(notes, len(figure.steps)) <= _MOST_TIMED_NOTES)
        return cls._make([figure.is_contour, *(column[:notes].astype(u8) for column in columns), rhythm_cost])


def _ranges(steps: Longs) -> tuple[Longs, Longs]:
    """The range of each column, without those steps that wrap round the octave."""
    steps = np.where(abs(steps - steps[0]) <= 2, steps, steps[0])
    return steps.min(axis=0), np.ptp(steps, axis=0)


def best_places(notes: NoteBytes, pattern: Pattern) -> tuple[Longs, Longs]:
    """For each melody, its least cost, and about which of its notes the figure starts on for that cost."""
    best = np.full(len(notes.first_note) - 1, 255 << 32, np.int64)
    _scan(notes, pattern, best, np.zeros((8, _BLOCK_NOTES + 2 * len(pattern.steps) + 2), u8))
    return best >> 32, (best & 0xFFFFFFFF) - (len(pattern.steps) - 1)


@inlined
def _least(one: Byte, other: Byte) -> Byte:
    return u8(one) if u8(one) < u8(other) else u8(other)


@inlined
def _within(value: Byte, least: Byte, extent: Byte) -> bool:
    return bool(u8(value - least) <= extent)


@inlined
def _pitch_class(pitch: Byte) -> Byte:
    """Division does not vectorise. A difference below 0 wraps round to a large byte, and so is not taken."""
    pitch = _least(pitch, pitch - 96)
    pitch = _least(pitch, pitch - 48)
    pitch = _least(pitch, pitch - 24)
    return _least(pitch, pitch - 12)


@inlined
def _modulo_octave(difference: Byte) -> Byte:
    """Of two pitch classes. A negative one has wrapped round to a large byte."""
    return _least(difference, difference + 12)


@kernel
def _scan(notes: NoteBytes, pattern: Pattern, best: Longs, scratch: Bytes) -> None:
    """Lowers each of `best` to a melody's cost, shifted left by 32 bits, plus the note on which that passage ends."""
    steps, skips, intervals, length_changes = scratch[0], scratch[1], scratch[2], scratch[3]
    classes, row, above, two_above = scratch[4], scratch[5], scratch[6], scratch[7]
    rhythm_cost, melody = u8(pattern.rhythm_cost), 0
    for block in range(0, len(notes.pitches), _BLOCK_NOTES):
        # A passage that ends in this block may begin before it. Column c is note first + c - 2.
        first, end = max(block - 2 * len(pattern.steps), 0), min(block + _BLOCK_NOTES, len(notes.pitches))
        pitches, lengths, start_costs = notes.pitches[first:end], notes.lengths[first:end], notes.start_costs[first:end]
        count = end - first
        for i in range(count):
            classes[i + 2] = _pitch_class(pitches[i])
        for i in range(count - 1):
            intervals[i + 3] = pitches[i + 1] - pitches[i]
            length_changes[i + 3] = lengths[i + 1] - lengths[i]
        if pattern.is_contour:
            for i in range(count):
                interval = np.int8(intervals[i + 2])
                steps[i + 2] = skips[i + 2] = u8(interval >= 0) + u8(interval > 0)
        else:
            for i in range(count):
                steps[i + 2] = _modulo_octave(classes[i + 2] - classes[i + 1])
                skips[i + 2] = _modulo_octave(classes[i + 2] - classes[i])
        for i in range(count):
            steps[i + 2] |= u8(_NO_STEP) if start_costs[i] == OPENING else u8(0)
        for i in range(count):
            row[i + 2], above[i + 2] = start_costs[i], HOPELESS
        for column in range(2):
            row[column] = above[column] = two_above[column] = HOPELESS

        for typed in range(1, len(pattern.steps)):
            row, above, two_above = two_above, row, above
            step, exact_extent = pattern.steps[typed], pattern.exact_extents[typed]
            interval_typed, octave_cost = pattern.intervals[typed], pattern.octave_costs[typed]
            least_step, step_extent = pattern.least_steps[typed], pattern.step_extents[typed]
            least_skip, skip_extent = pattern.least_skips[typed], pattern.skip_extents[typed]
            least_change = pattern.least_length_changes[typed]
            for i in range(count):
                song_step, song_skip = steps[i + 2], skips[i + 2]
                other = u8(_OTHER_KEY) if _within(song_step, least_step, step_extent) else u8(_OTHER_STEP)
                octave = u8(0) if intervals[i + 2] == interval_typed else octave_cost
                misfit = octave if _within(song_step, step, exact_extent) else other
                rhythm = (
                    u8(0) if _within(length_changes[i + 2], least_change, u8(2 * RHYTHM_TOLERANCE)) else rhythm_cost
                )
                onward = u8(u8(above[i + 1] + misfit) + rhythm) | (u8(INEXACT) if misfit else u8(0))
                # Loaded before they are chosen among, so that the loop has no branch.
                before_wrong, before_missing, before_extra = two_above[i], above[i], two_above[i + 1]
                wrong = before_wrong if _within(song_skip, least_skip, skip_extent) else u8(HOPELESS)
                missing = before_missing if _within(song_skip, least_step, step_extent) else u8(HOPELESS)
                extra = before_extra if _within(song_step, least_skip, skip_extent) else u8(HOPELESS)
                mended = u8(u8(_least(_least(wrong, missing), extra) + _NOTE_ERROR) + rhythm_cost) | u8(INEXACT)
                row[i + 2] = _least(_least(onward, mended), HOPELESS)

        for i in range(count):  # the last typed note may lie past the end of the melody
            row[i + 2] = _least(row[i + 2], u8(above[i + 2] + _OTHER_STEP) | u8(INEXACT))
        while True:
            begin, stop = max(notes.first_note[melody], block), min(notes.first_note[melody + 1], end)
            costs, least = row[begin - first + 2 : stop - first + 2], np.int32(255 << 16)
            for i in range(len(costs)):
                least = min(least, np.int32(np.int32(costs[i]) << 16 | np.int32(i)))
            place = begin - notes.first_note[melody] + (np.int64(least) & 0xFFFF)
            best[melody] = min(best[melody], np.int64(least >> 16) << 32 | place)
            if stop == end:
                break
            melody += 1
