"""The one line that a listener follows in a part."""

import numpy as np

from humdex.formats.midi.file import Part
from humdex.music.arrays import Bools, Doubles, Longs
from humdex.music.jit import kernel
from humdex.music.melody import Melody

# Fingers that mean to strike together land within this time.
_CHORD_SECONDS = 0.05
# Closer onsets than this could not be told apart once stored, hours into a file.
_SAME_ONSET_SECONDS = 0.004
# A lower note is hidden when a higher one sounds through this share of it. Less is legato.
_HIDDEN_SHARE = 0.75
# A part with more notes of harmony than this accompanies itself.
_ACCOMPANYING_SHARE = 0.25
# How far a tune dips below the level of the notes around it. Less removes more accompaniment, and some of the tune.
_LEFT_HAND_SEMITONES, _NEIGHBOURS = 9, 8


@kernel
def _uncovered(semitones: Doubles, onsets: Doubles, ends: Doubles, kept: Longs) -> int:
    """Put in `kept` the notes that top their chord and lie under no held note, and return their count."""
    count = 1
    kept[0] = 0
    for note in range(1, len(semitones)):
        last = kept[count - 1]
        gap, overlap, length = onsets[note] - onsets[last], ends[last] - onsets[note], ends[note] - onsets[note]
        if gap < _SAME_ONSET_SECONDS or (gap < _CHORD_SECONDS and overlap > gap):
            if semitones[note] > semitones[last] or (semitones[note] == semitones[last] and ends[note] > ends[last]):
                kept[count - 1] = note
        elif semitones[note] >= semitones[last] or overlap < _HIDDEN_SHARE * length or overlap < _CHORD_SECONDS:
            kept[count] = note
            count += 1
    return count


def top_voice(part: Part) -> Melody:
    """A part that is one line keeps every note and rest. Each note is ended by the next at the latest."""
    notes = np.empty(len(part), np.int64)
    notes = notes[: _uncovered(part.semitones, part.onset_seconds, part.end_seconds, notes)]
    if _NEIGHBOURS < len(notes) < len(part) and _accompanying_share(part, notes) > _ACCOMPANYING_SHARE:
        notes = notes[~_left_hand(part.semitones[notes], part.semitones.mean())]
    columns = np.array([part.semitones, part.onset_seconds, part.end_seconds, part.onset_beats, part.end_beats])
    columns = columns.take(notes, axis=1).astype(np.float32)
    # Far into a file, single precision can merge onsets that are a tick apart.
    if (merged := columns[3, 1:] <= columns[3, :-1]).any():
        columns = columns.compress(np.append(~merged, True), axis=1)
    onsets, ends = columns[1::2], columns[2::2]
    np.minimum(ends[:, :-1], onsets[:, 1:], out=ends[:, :-1])
    ends -= onsets
    return Melody(*columns)


def _accompanying_share(part: Part, top: Longs) -> float:
    """The share of the part's notes that are neither the top voice nor its octaves."""
    above = top[np.searchsorted(part.onset_seconds[top], part.onset_seconds + _CHORD_SECONDS) - 1]
    return np.count_nonzero((part.semitones[above] - part.semitones).astype(np.int64) % 12) / len(part)


def _left_hand(top: Doubles, mean_of_part: float) -> Bools:
    """The notes of a top voice that belong to the accompaniment, and show only because the tune rests."""
    padded = np.concatenate([top[_NEIGHBOURS:0:-1], top, top[-2 : -_NEIGHBOURS - 2 : -1]]).astype(np.float32)
    around = np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEIGHBOURS + 1)
    upper_quartile = np.sort(around)[:, 3 * _NEIGHBOURS // 2]
    return (top < upper_quartile - _LEFT_HAND_SEMITONES) & (top < mean_of_part)
