"""The skyline of a part: the highest note at each moment."""

import numpy as np

from humdex.formats.midi.file import Part
from humdex.music.arrays import Doubles, Longs
from humdex.music.jit import kernel

# Fingers that mean to strike together land within this time.
CHORD_SECONDS = 0.05
# The notes of a rolled chord follow each other within this time, and are held. More swallows quick legato runs.
_ROLL_SECONDS = 0.09
# Closer onsets than this could not be told apart once stored, hours into a file.
_SAME_ONSET_SECONDS = 0.004
# A lower note is hidden when a higher one sounds through this share of it. Less is legato.
_HIDDEN_SHARE = 0.75
# A part accompanies itself if this share of its notes meets a note this far away, other than a harmonic.
# Less of either takes a tune in thirds and sixths for two hands, and may then drop some of its notes.
_ACCOMPANIED_SHARE, _OTHER_HAND_SEMITONES = 0.12, 8
HARMONICS_SEMITONES = (12, 19, 24, 28, 31, 36)
_HIGHEST_ACCOMPANIMENT = 62  # higher voices harmonise the tune, and do not play on in its rests
_FEWEST_ACCOMPANIED = 16
_NOTES_IN_REACH = 6


def skyline(part: Part) -> Longs:
    """The notes that top their chord and lie under no held note."""
    return _highest_notes(part.semitones, part.onset_seconds, part.end_seconds, True)


def chord_tops(part: Part) -> Longs:
    """The notes that top their chord, rolled or not, whatever is held above them."""
    return _highest_notes(part.semitones, part.onset_seconds, part.end_seconds, False)


def accompanies_itself(part: Part) -> bool:
    """Whether the part has a second register, as a pianist's left hand or a guitarist's thumb gives it."""
    if len(part) < _FEWEST_ACCOMPANIED:
        return False
    meeting = _count_meeting_other_hand(part.semitones, part.onset_seconds, part.end_seconds + part.pedal_seconds)
    return meeting > _ACCOMPANIED_SHARE * len(part)


@kernel
def _highest_notes(semitones: Doubles, onsets: Doubles, ends: Doubles, held_notes_hide: bool) -> Longs:
    kept = np.zeros(len(semitones), np.int64)
    count = 1
    for note in range(1, len(semitones)):
        last = kept[count - 1]
        gap, overlap, length = onsets[note] - onsets[last], ends[last] - onsets[note], ends[note] - onsets[note]
        is_rolled = gap < _ROLL_SECONDS and overlap > 2 * gap and semitones[note] > semitones[last] + 2
        is_struck_with = gap < CHORD_SECONDS and (overlap > gap or not held_notes_hide)
        if gap < _SAME_ONSET_SECONDS or is_struck_with or is_rolled:
            if semitones[note] > semitones[last] or (semitones[note] == semitones[last] and ends[note] > ends[last]):
                kept[count - 1] = note
            continue
        is_hidden = semitones[note] < semitones[last] and overlap >= max(_HIDDEN_SHARE * length, CHORD_SECONDS)
        if not (is_hidden and held_notes_hide):
            kept[count] = note
            count += 1
    return kept[:count]


@kernel
def _count_meeting_other_hand(semitones: Doubles, onsets: Doubles, ends: Doubles) -> int:
    count = 0
    for note in range(len(semitones)):
        for earlier in range(max(note - _NOTES_IN_REACH, 0), note):
            interval = abs(semitones[note] - semitones[earlier])
            overlap = min(ends[earlier], ends[note]) - onsets[note]
            is_together = overlap > min(CHORD_SECONDS, 0.3 * (ends[note] - onsets[note]))
            is_low = min(semitones[note], semitones[earlier]) <= _HIGHEST_ACCOMPANIMENT
            if (
                is_together
                and is_low
                and interval >= _OTHER_HAND_SEMITONES
                and int(interval + 0.5) not in HARMONICS_SEMITONES[:3]
            ):
                count += 1
                break
    return count
