"""Pitched sounds that are no tune: sirens, chimes, scales and arpeggios.

Some song in a large collection fits each of them closely, and the fit then looks like evidence. But so little is
needed to describe them that it identifies nothing, which mostly shows in the query alone.
"""

from bisect import bisect
from dataclasses import replace
from enum import Enum, auto
from itertools import pairwise
from statistics import median

import numpy as np

from humdex.music.arrays import Floats
from humdex.music.jit import kernel
from humdex.music.melody import Melody
from humdex.music.pitch_track import PitchTrack

_FRAMES_PER_SECOND = 50

# For reaches in frames that suit glides from the fastest to the slowest, a share that real hums stay under.
_GLIDING_SHARES = {1: 0.62, 2: 0.44, 5: 0.5, 12: 0.52, 24: 0.5}
_FULL_MOTION_SEMITONES = 0.6  # a wider move counts for no more, so that a sawtooth's fall does not outweigh its rise
_LEAST_MOTION_SEMITONES = 0.12
# A yelp sweeps further than any vibrato, and is back sooner than any tune repeats itself.
_YELP_FRAMES, _YELP_SEMITONES, _YELP_RETURN = 25, 1.5, 0.3
_WIDE_SEMITONES = 3  # a wider move counts for no more, so that a few slips of an octave are no yelp

_GRID_SEMITONES = 1 / 3
# In semitones of error, summed over frames. A dearer note rides out wider vibrato, and misses quicker notes.
_NEW_NOTE_COST, _MOST_FRAME_COST = 2.5, 1.5
_BREAK_FRAMES = 2  # of silence, after which the same pitch is a new note
_PASSING_SHARE, _PASSING_FRAMES = 0.4, 11  # a note under both that share of the usual length and this is a scoop
_DRIFT_SEMITONES, _SAME_SEMITONES = 0.5, 1.1
_UNEVEN = 1.45  # the ratio of two lengths that were not meant to be the same
_ONE_NOTE_SPREAD, _MOST_END_MARGIN = 1.1, 1.4  # semitones
_LOOPS = range(2, 7)  # in notes
_STEPS, _CHORD_LEAPS = (0.3, 3.1), (2.2, 6.1)  # the intervals of a scale and of an arpeggio, sung roughly
_FOURTH_SEMITONES = (4.3, 5.8)  # what three steps of a scale span, sung roughly, if one is a semitone
_CHROMATIC_STEP = 1.5  # where the usual step is under this, any two notes may have joined
_LONG_NOTE_SLIP = 0.75  # less than a whole one, since a narrow step joins two notes into one
_MISSED_START_SLIP = 0.5  # the tracker can lose the note after a leap of two octaves
_FLAT_LEAP_SLIP = 0.6
_DIP_DB, _DIP_FRAMES, _FEW_ATTACKS = 3.0, 5, 4
_LEAST_RUN_SEMITONES = 4.5
# Many tunes open by walking within a fifth. So narrow a run must start exactly, and in steps that are no repeats.
_NARROW_SEMITONES, _EXACT_NOTES, _CLEAR_STEP = 8.5, 7, 0.6
_SLIPS_PER_NOTE, _STRAYS_PER_NOTE = 0.17, 0.09  # what a singer or the tracker may get wrong
_CHORD_PITCHES, _CHORD_SHARE = 3, 0.92  # of the time that sounds, in any octaves


class NonTune(Enum):
    GLIDE = auto()
    FEW_NOTES = auto()
    EXERCISE = auto()


@kernel
def _gliding_share(semitones: Floats, reach: int) -> float:
    """How much of the pitch's motion goes on at the same rate, from `reach` frames before to as many after."""
    steady, moving, sounding = 0.0, 1.0, 0
    for frame in range(len(semitones)):
        sounding = sounding + 1 if semitones[frame] else 0
        if sounding > 2 * reach:
            middle = semitones[frame - reach]
            before, after = middle - semitones[frame - 2 * reach], semitones[frame] - middle
            wider = max(abs(before), abs(after))
            weight = min(wider, _FULL_MOTION_SEMITONES)
            moving += weight
            # From afar, a scale rises as steadily as a glide does.
            near = reach // 4
            stair = abs(
                semitones[frame - reach + near] - semitones[frame - reach - near] - (before + after) * near / reach
            )
            if wider > _LEAST_MOTION_SEMITONES and before * after > 0.5 * wider**2 and stair < max(0.25 * wider, 0.25):
                steady += weight
    return steady / (moving + 0.02 * np.count_nonzero(semitones))


@kernel
def _yelps(semitones: Floats) -> bool:
    """Whether the pitch keeps leaving and coming back, as a siren's does that is too quick to be tracked as a glide."""
    furthest = 0.0
    for lag in range(1, _YELP_FRAMES + 1):
        moved, pairs = np.float32(0), np.float32(0)
        for frame in range(len(semitones) - lag):
            before, after = semitones[frame], semitones[np.uint64(frame + lag)]
            sounds = np.float32(before * after > 0)
            moved, pairs = moved + sounds * min(abs(after - before), np.float32(_WIDE_SEMITONES)), pairs + sounds
        if pairs > 2 * _YELP_FRAMES:
            furthest = max(furthest, float(moved / pairs))
            if furthest > _YELP_SEMITONES and moved / pairs < _YELP_RETURN * furthest:
                return True
    return False


@kernel
def _notes(semitones: Floats) -> Floats:
    """The level steps that fit best, as rows of pitch, first frame and sounding frames."""
    frames = np.flatnonzero(semitones)
    pitches = semitones[frames]
    levels = np.arange(pitches.min(), pitches.max() + _GRID_SEMITONES, _GRID_SEMITONES).astype(np.float32)
    costs, starts = np.zeros(len(levels), np.float32), np.zeros(len(levels), np.int32)
    best_start, best_level, best = np.zeros(len(frames), np.int32), np.zeros(len(frames), np.float32), 0
    for place, pitch in enumerate(pitches):
        after_break = frames[place] - frames[max(place - 1, 0)] > _BREAK_FRAMES
        afresh = costs[best] + np.float32(-1 if after_break else _NEW_NOTE_COST)
        for level in range(len(levels)):
            starts[level] = place if afresh < costs[level] else starts[level]
            costs[level] = min(costs[level], afresh) + min(abs(pitch - levels[level]), np.float32(_MOST_FRAME_COST))
        best = int(costs.argmin())
        best_start[place], best_level[place] = starts[best], levels[best]
    notes, first, end = np.empty((len(frames), 3), np.float32), len(frames), len(frames)
    while end:
        start, first = best_start[end - 1], first - 1
        notes[first, 0], notes[first, 1], notes[first, 2] = best_level[end - 1], frames[start], end - start
        end = start
    return notes[first:]


def _main_notes(semitones: Floats) -> tuple[list[float], list[float]]:
    """The pitch of each note that is more than a passing one, and the frames from its start to the next."""
    notes = _notes(semitones)
    lengths = np.sort(notes[:, 2])
    total = lengths.cumsum()
    usual = lengths[total.searchsorted(0.4 * total[-1])]
    pitches: list[float] = []
    starts, end = [], -1.0
    for pitch, start, frames in notes[notes[:, 2] >= min(_PASSING_SHARE * usual, _PASSING_FRAMES)].tolist():
        if start > end or abs(pitch - pitches[-1]) > _DRIFT_SEMITONES:
            pitches.append(pitch)
            starts.append(start)
        end = start + frames
    return pitches, [later - start for start, later in pairwise([*starts, end])]


def _uneven(one: float, other: float) -> bool:
    return one > _UNEVEN * other or other > _UNEVEN * one


def _without_commonest(ordered: list[float]) -> list[float]:
    counts = [bisect(ordered, pitch + _ONE_NOTE_SPREAD) - place for place, pitch in enumerate(ordered)] or [0]
    first = counts.index(max(counts))
    return ordered[:first] + ordered[first + counts[first] :]


def _loops(pitches: list[float], lengths: list[float], loop: int) -> bool:
    """Whether a figure of so many notes comes round twice or more, in the same rhythm."""
    slips = 0
    for note in range(loop, len(pitches)):
        cut_off = note in (loop, len(pitches) - 1)
        slips += abs(pitches[note] - pitches[note - loop]) > _SAME_SEMITONES or (
            not cut_off and _uneven(lengths[note], lengths[note - loop])
        )
    return len(pitches) >= max(2 * loop - 2, loop + 1) and slips <= _SLIPS_PER_NOTE * (len(pitches) - loop)


def _attacks(track: PitchTrack) -> int:
    """How often the sound swells, which is all that marks a repeated note in a legato hum."""
    if track.loudness_db is None:
        return 0
    level = track.loudness_db[track.semitones > 0]
    swelling = level[_DIP_FRAMES:] > level[:-_DIP_FRAMES] + _DIP_DB
    return int(np.count_nonzero(swelling[1:] & ~swelling[:-1]))


def _has_few_notes(track: PitchTrack, pitches: list[float], lengths: list[float]) -> bool:
    """Three pitches at most, heard once or in a loop."""
    strays = _without_commonest(_without_commonest(_without_commonest(sorted(pitches))))
    if len(strays) > _STRAYS_PER_NOTE * len(pitches):
        return False
    if len(pitches) <= 3:
        return _attacks(track) <= _FEW_ATTACKS
    return any(_loops(pitches, lengths, loop) for loop in _LOOPS)


def _with_narrow_steps_restored(pitches: list[float], lengths: list[float]) -> tuple[list[float], list[float]]:
    """A semitone that is sung too small is heard as a repeat, or as one long note. The notes around it give it away."""
    pitches, lengths, usual = list(pitches), list(lengths), median(lengths)
    if median([abs(later - pitch) for pitch, later in pairwise(pitches)] or [0]) < _CHROMATIC_STEP:
        return pitches, [length if _uneven(length, 2 * usual) else usual for length in lengths]
    for first in reversed(range(1, len(pitches) - 1)):
        is_repeat = first + 2 < len(pitches) and abs(pitches[first + 1] - pitches[first]) < _DRIFT_SEMITONES
        end = first + 1 + is_repeat
        rise, length = pitches[end] - pitches[first - 1], sum(lengths[first:end])
        middle = pitches[first - 1] + rise / 2
        if (
            _FOURTH_SEMITONES[0] < abs(rise) < _FOURTH_SEMITONES[1]
            and abs(pitches[first] - middle) < abs(rise) / 4
            and not _uneven(length, 2 * usual)
        ):
            pitches[first:end], lengths[first:end] = [middle - rise / 6, middle + rise / 6], [length / 2] * 2
    return pitches, lengths


def _runs(pitches: list[float], lengths: list[float], narrowest: float, widest: float, slips_per_note: float) -> bool:
    """Whether the notes run evenly by such intervals. At an end of the range, a run may rest, turn or start again."""
    bottom, top = min(pitches), max(pitches)
    margin = min(0.12 * (top - bottom), _MOST_END_MARGIN)
    at_an_end = [not bottom + margin <= pitch <= top - margin for pitch in pitches]
    inner = sorted(length for length, is_end in zip(lengths, at_an_end, strict=True) if not is_end)
    if top - bottom < _LEAST_RUN_SEMITONES or len(inner) < 2:
        return False
    allowed_slips = slips_per_note * len(inner)
    if top - bottom < _NARROW_SEMITONES:
        allowed_slips, narrowest = slips_per_note * max(len(inner) - _EXACT_NOTES, 0), max(narrowest, _CLEAR_STEP)
    slips, direction, usual = 0.0, 0.0, inner[len(inner) // 2]
    for note in range(len(pitches) - 1):
        interval = pitches[note + 1] - pitches[note]
        if at_an_end[note] and at_an_end[note + 1]:
            slips += abs(interval) > 2 * margin and interval * direction >= 0 and note > 0
        elif at_an_end[note] and interval * direction < 0 and abs(interval) > widest:
            slips += _MISSED_START_SLIP
        elif not narrowest <= abs(interval) <= widest or (interval * direction < 0 and not at_an_end[note]):
            slips += _FLAT_LEAP_SLIP if 0.85 * narrowest < abs(interval) < narrowest else 1
        elif usual > _UNEVEN * lengths[note]:
            slips += note > 0
        elif lengths[note] > _UNEVEN * usual and not at_an_end[note]:
            slips += _LONG_NOTE_SLIP
        if slips > allowed_slips:
            return False
        direction = interval
    return True


def _is_exercise(pitches: list[float], lengths: list[float]) -> bool:
    """A scale that needs steps restored is forgiven fewer other slips, since many tunes are nearly scales."""
    if any(_runs(pitches, lengths, *intervals, _SLIPS_PER_NOTE) for intervals in (_STEPS, _CHORD_LEAPS)):
        return True
    return _runs(*_with_narrow_steps_restored(pitches, lengths), *_STEPS, _SLIPS_PER_NOTE / 2)


def non_tune_of(track: PitchTrack) -> NonTune | None:
    """What kind of sound it is, or None if it may be a tune."""
    frames = np.arange(0, len(track.semitones), track.frames_per_second / _FRAMES_PER_SECOND).astype(np.intp)
    semitones = np.asarray(track.semitones[frames], np.float32)
    if not semitones.any():
        return None
    if any(_gliding_share(semitones, reach) >= share for reach, share in _GLIDING_SHARES.items()):
        return NonTune.GLIDE
    pitches, lengths = _main_notes(semitones)
    if _has_few_notes(track, pitches, lengths):
        return NonTune.FEW_NOTES
    if _yelps(semitones):
        return NonTune.GLIDE
    if _is_exercise(pitches, lengths):
        return NonTune.EXERCISE
    return None


def non_tune_of_match(heard: PitchTrack, melody: Melody, start_seconds: float, end_seconds: float) -> NonTune | None:
    """For audio with several voices. Notes that ring on blur a chime or a scale, but the matched passage shows it."""
    notes = melody[: max(melody.onset_seconds.searchsorted(end_seconds), 1)]
    song = PitchTrack.of_melody(replace(notes, onset_seconds=notes.onset_seconds - start_seconds))
    passage = replace(song, semitones=song.semitones[: round((end_seconds - start_seconds) * song.frames_per_second)])
    return NonTune.FEW_NOTES if _is_one_chord(passage) and _is_one_chord(heard) else non_tune_of(passage)


def _is_one_chord(track: PitchTrack) -> bool:
    frames = np.sort(np.bincount(np.rint(track.semitones[track.semitones > 0]).astype(np.intp) % 12))
    return bool(frames[-_CHORD_PITCHES:].sum() > _CHORD_SHARE * frames.sum())
