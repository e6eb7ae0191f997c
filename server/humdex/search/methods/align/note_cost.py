"""What it costs to hear one segment of a hum as one note of a song.

These functions are compiled into the aligner's inner loop. They use single precision and no branches, so that the
loop handles many songs with each instruction.
"""

from typing import NamedTuple

from humdex.music.jit import Real, between, f32, inlined
from humdex.search.methods.align.segments import Segments

NOTE_TERMS = (
    "off_key", "far_off_key", "interval", "far_interval", "wrong_direction", "octave_jump",
    "length", "far_length", "long_note_length", "breath_in_phrase", "repeat", "repeat_unmarked",
)  # fmt: skip

NO_KEY = f32(1000)  # a path's key before its first note


class Drift(NamedTuple):
    """How singers carry their errors forward. Following an error forgives a drifting singer, and a wrong song too."""

    key_follow: float  # the share of a note's pitch error that becomes the new key
    early_key_follow: float  # added to it while the key rests on only a few notes
    pace_follow: float  # the same two, for a note's length and the pace
    early_pace_follow: float
    shrink: float  # people sing intervals this much too small
    leap_slack: float  # the extra error allowed for each semitone of a leap


class Heard(NamedTuple):
    """One segment of the hum."""

    semitones: Real
    weight: Real
    log_seconds: Real
    end_gap: Real
    unmarked: Real  # 1 if nothing but its pitch says that it is a new note
    complete: Real  # 0 for the last, since a recording may end in mid-note
    key_follow: Real
    pace_follow: Real
    shrink: Real


class Written(NamedTuple):
    """One note of the song."""

    semitones: Real
    interval: Real  # from the note before
    log_seconds: Real  # at the placement's pace
    phrasing: Real
    strictness: Real  # what a semitone of error counts for, which is less after a leap


class Singer(NamedTuple):
    """What a path has learned of the singer so far."""

    key: Real
    log_pace: Real
    last_offset: Real  # the last note as sung, less that note as written


@inlined
def heard(hum: Segments, drift: Drift, cut: int, pieces: int) -> Heard:
    entry, seconds_before = (cut, pieces - 1), hum.sounded_seconds[cut]
    key_follow = drift.key_follow + drift.early_key_follow / (1 + 3 * seconds_before)
    return Heard(
        hum.semitones[entry],
        hum.weight[entry],
        hum.log_seconds[entry],
        hum.end_gap[entry],
        f32(1 - hum.onset[cut]),
        f32(cut + pieces < len(hum.onset)),
        f32(min(key_follow * min(hum.weight[entry], 1.3), 1.0)),
        f32(drift.pace_follow + drift.early_pace_follow / (1 + 2 * seconds_before)),
        f32(drift.shrink),
    )


@inlined
def sing(segment: Heard, note: Written, singer: Singer) -> tuple[tuple[Real, ...], Singer]:
    """The NOTE_TERMS of this pairing, and the singer after it."""
    zero, one, half = f32(0), f32(1), f32(0.5)
    offset = segment.semitones - note.semitones
    first = singer.key == NO_KEY
    interval = zero if first else note.interval
    step = zero if first else offset - singer.last_offset
    octave = f32(12) if step > f32(9) else zero
    octave = f32(-12) if step < f32(-9) else octave
    step -= octave
    key = offset if first else singer.key + octave
    off_key = offset - key + half * segment.shrink * interval
    key_error = abs(off_key) * note.strictness
    step_error = abs(step + segment.shrink * interval) * note.strictness
    moved_the_right_way = interval + step if interval > zero else -interval - step
    repeat = one if interval == zero else zero

    late = (segment.log_seconds - note.log_seconds - singer.log_pace) * segment.complete
    in_phrase = one - note.phrasing
    terms = (
        segment.weight * between(key_error - f32(0.1), 0, 1.1),
        segment.weight * between(key_error - f32(0.6), 0, 3),
        between(step_error - f32(0.1), 0, 1.1),
        between(step_error - f32(0.6), 0, 3),
        between(f32(0.7) - moved_the_right_way, 0, 1.5) * (one - repeat),
        abs(octave) * f32(1 / 12),
        in_phrase * between(abs(late) - f32(0.05), 0, 0.45),
        in_phrase * between(abs(late) - f32(0.3), 0, 9),
        note.phrasing * abs(late),
        segment.end_gap * (half - note.phrasing),
        repeat,
        repeat * segment.unmarked,
    )
    return terms, Singer(
        key + segment.key_follow * between(off_key, -2, 2),
        singer.log_pace + segment.pace_follow * in_phrase * between(late, -0.4, 0.4),
        offset,
    )


@inlined
def weighted(w: tuple[Real, ...], t: tuple[Real, ...]) -> Real:
    # Written out, because a loop over a tuple would stop the loop around it from vectorising.
    pitch = w[0] * t[0] + w[1] * t[1] + w[2] * t[2] + w[3] * t[3] + w[4] * t[4] + w[5] * t[5]
    return pitch + w[6] * t[6] + w[7] * t[7] + w[8] * t[8] + w[9] * t[9] + w[10] * t[10] + w[11] * t[11]
