"""Tremolos and trills that are written out stroke by stroke, as the notes that a listener would hum."""

from dataclasses import replace

import numpy as np

from humdex.formats.midi.file import MAX_BEATS, Part
from humdex.music.arrays import Doubles, Longs
from humdex.music.jit import kernel

# Nobody sings syllables this quickly. A slower pace would merge real repeated sixteenths.
_STROKE_SECONDS = 0.095
# In a slow piece, strokes up to this long count if they are written shorter than sixteenths.
_SLOWEST_STROKE_SECONDS, _STROKE_BEATS = 0.135, 0.18
_FEWEST_IN_TREMOLO, _FEWEST_IN_TRILL = 4, 5
# Where tremolo is the manner of playing, a short note has only two or three strokes.
_TREMOLO_MANNER_SHARE = 0.5
_WIDEST_TRILL_SEMITONES = 2.5  # a trill decorates its lower note; of a wider shake the upper is heard
# A stroke this much louder than those on both sides, or this much later than the pace, starts a repeated note.
_ACCENT, _HESITATION = 1.18, 1.5


def is_mostly_strokes(part: Part, notes_heard: int) -> bool:
    return notes_heard < (1 - _TREMOLO_MANNER_SHARE) * len(part)


def without_ornaments(voice: Part, restrike_beats: float = MAX_BEATS) -> Part:
    """`voice` has no chords. A tremolo is cut into equal notes of about `restrike_beats`."""
    columns = (
        voice.semitones,
        voice.loudness,
        voice.onset_seconds,
        voice.end_seconds,
        voice.onset_beats,
        float(restrike_beats),
    )
    first, semitones = _notes_heard(*columns, _FEWEST_IN_TREMOLO)
    if len(first) == len(voice):
        return voice
    if is_mostly_strokes(voice, len(first)):
        first, semitones = _notes_heard(*columns, 2)
    last = np.append(first[1:], len(voice)) - 1
    return replace(
        voice[first], semitones=semitones, end_seconds=voice.end_seconds[last], end_beats=voice.end_beats[last]
    )


@kernel
def _notes_heard(
    semitones: Doubles,
    loudness: Doubles,
    onsets: Doubles,
    ends: Doubles,
    beats: Doubles,
    restrike_beats: float,
    fewest_in_tremolo: int,
) -> tuple[Longs, Doubles]:
    """The first stroke of each note heard, and its pitch."""
    total = len(semitones)
    first, heard = np.empty(total, np.int64), np.empty(total)
    count = start = plain_until = 0
    while start < total:
        stop = start + 1
        while start >= plain_until and stop < total and onsets[stop] - onsets[stop - 1] <= _SLOWEST_STROKE_SECONDS:
            gap = onsets[stop] - onsets[stop - 1]
            if stop - start >= 2:
                pace_so_far = (onsets[stop - 1] - onsets[start]) / (stop - 1 - start)
                if semitones[stop] != semitones[stop - 2] or gap > _HESITATION * pace_so_far:
                    break
            is_followed = stop + 1 < total and onsets[stop + 1] - onsets[stop] <= _SLOWEST_STROKE_SECONDS
            if not is_followed and ends[stop] - onsets[stop] > 1.5 * _SLOWEST_STROKE_SECONDS:
                break  # a held note is the next of the tune
            stop += 1
        strokes = stop - start
        pair = semitones[start : min(start + 2, stop)]
        low, high = min(pair[0], pair[-1]), max(pair[0], pair[-1])
        is_ornament = strokes >= (fewest_in_tremolo if low == high else _FEWEST_IN_TRILL)
        if is_ornament:
            pace = (onsets[stop - 1] - onsets[start]) / (strokes - 1)
            is_ornament = pace <= _STROKE_SECONDS or (beats[stop - 1] - beats[start]) / (strokes - 1) <= _STROKE_BEATS
            if not is_ornament:
                plain_until = stop - 1
        first[count], heard[count] = start, semitones[start]
        count += 1
        if not is_ornament:
            start += 1
            continue
        heard[count - 1] = low if high - low <= _WIDEST_TRILL_SEMITONES else high
        length_beats = (beats[stop - 1] - beats[start]) * strokes / (strokes - 1)
        pieces = int(length_beats / restrike_beats + 0.5) if low == high else 1
        for stroke in range(start + 2, stop - 1):
            around = max(loudness[stroke - 2], loudness[stroke - 1], loudness[stroke + 1])
            is_restruck = (stroke - start) * pieces // strokes > (stroke - 1 - start) * pieces // strokes
            if is_restruck or loudness[stroke] > _ACCENT * around:
                first[count], heard[count] = stroke, heard[count - 1]
                count += 1
        start = stop
    return first[:count], heard[:count]
