"""Notes that nobody hears as music: markers for a game or a sampler, and overtones that a transcriber took for keys."""

import numpy as np

from humdex.formats.midi.file import Part
from humdex.formats.parts.skyline import CHORD_SECONDS, HARMONICS_SEMITONES
from humdex.music.arrays import Bools, Doubles, Longs
from humdex.music.jit import kernel

# Markers are a few keys beyond any voice, set apart from the music. Wider bounds would take a piccolo or a bass.
_LOWEST_HIGH_MARKER, _HIGHEST_LOW_MARKER = 96, 24
_MOST_MARKER_KEYS = 6
_MARKER_GAP_SEMITONES = 8
# At any height, one or two keys set apart are a marker or a drone if each note is held over this many of the others.
_MOST_DRONE_KEYS, _NOTES_UNDER_A_DRONE = 2, 4

_FAINT = 0.7  # of the fundamental's loudness and the part's; more takes a soft tune over a loud bass
_DOUBLING_LENGTH = 0.88  # an overtone dies away sooner than its fundamental, while a doubled note lasts as long
_NOTES_IN_REACH = 4
_NEIGHBOURS = 4  # on each side, for the register of the line
_STRAY_SEMITONES = 7  # above that register


def without_markers(part: Part) -> Part:
    """Phrase markers and key switches sound together with the music, far above or below it."""
    keys = np.flatnonzero(np.bincount(part.semitones.astype(np.intp))).tolist()
    gaps = [place for place in range(1, len(keys)) if keys[place] - keys[place - 1] >= _MARKER_GAP_SEMITONES]
    if not gaps:
        return part
    is_marker = np.zeros(len(part), bool)
    for place in gaps:
        below, above = keys[:place], keys[place:]
        if len(above) <= _MOST_MARKER_KEYS and len(below) > _MOST_DRONE_KEYS:
            is_high = part.semitones >= above[0]
            if above[0] >= _LOWEST_HIGH_MARKER:
                is_marker |= is_high & (_onsets_under(part, is_high) > 0)
            elif len(above) <= _MOST_DRONE_KEYS:
                is_marker |= is_high & (_onsets_under(part, is_high) >= _NOTES_UNDER_A_DRONE)
        if len(below) <= _MOST_MARKER_KEYS and below[-1] <= _HIGHEST_LOW_MARKER:
            is_low = part.semitones < above[0]
            is_marker |= is_low & (_onsets_under(part, is_low) > 0)
    return part[~is_marker] if is_marker.any() and not is_marker.all() else part


def _onsets_under(part: Part, chosen: Bools) -> float:
    """How many other notes begin during a chosen one, on average."""
    others = part.onset_seconds[~chosen]
    during = np.searchsorted(others, part.end_seconds[chosen]) - np.searchsorted(others, part.onset_seconds[chosen])
    return float(during.mean())


def without_faint_overtones(part: Part) -> Part:
    if part.loudness.min() >= _FAINT * part.loudness.max():
        return part
    fundamentals = _fundamentals(part.semitones, part.onset_seconds, part.end_seconds)
    is_faint = (fundamentals >= 0) & (part.loudness < _FAINT * part.loudness[fundamentals])
    if not is_faint.any():
        return part
    return part[~(is_faint & (part.loudness < _FAINT * np.median(part.loudness[fundamentals < 0])))]


def without_lone_overtones(part: Part, top: Longs) -> Longs:
    """The skyline `top`, with the fundamental in place of each overtone that leaps out of the line, however loud."""
    if len(top) < len(part) / 2:
        return top  # in a part made of chords, high notes are meant
    fundamentals = _fundamentals(part.semitones, part.onset_seconds, part.end_seconds)[top]
    lengths = part.end_seconds - part.onset_seconds
    is_plain = (fundamentals < 0) | (lengths[top] > _DOUBLING_LENGTH * lengths[fundamentals])
    plain_count = np.count_nonzero(is_plain)
    if plain_count == len(top) or plain_count < len(top) / 2:
        return top
    suspects, plain = np.flatnonzero(~is_plain), np.flatnonzero(is_plain)
    around = np.searchsorted(plain, suspects)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS)
    register = part.semitones[top[plain.take(around, mode="clip")]].mean(axis=1)
    height, depth = part.semitones[top[suspects]] - register, register - part.semitones[fundamentals[suspects]]
    strays = suspects[(height >= _STRAY_SEMITONES) & (height > depth)]
    top = top.copy()
    top[strays] = fundamentals[strays]
    return np.unique(top)


@kernel
def _fundamentals(semitones: Doubles, onsets: Doubles, ends: Doubles) -> Longs:
    """For each note, one that sounds throughout it and of which it is a harmonic, or -1."""
    found = np.full(len(semitones), -1, np.int64)
    for note in range(len(semitones)):
        for other in range(max(note - _NOTES_IN_REACH, 0), min(note + _NOTES_IN_REACH, len(semitones))):
            interval = semitones[note] - semitones[other]
            if interval < HARMONICS_SEMITONES[0] - 0.5:
                continue
            starts_within = onsets[other] - CHORD_SECONDS < onsets[note] < ends[other] - 0.2 * CHORD_SECONDS
            ends_within = onsets[other] < ends[note] < ends[other] + CHORD_SECONDS
            is_mostly_within = min(ends[note], ends[other]) - onsets[note] > 0.5 * (ends[note] - onsets[note])
            if starts_within and ends_within and is_mostly_within and int(interval + 0.5) in HARMONICS_SEMITONES:
                found[note] = other
    return found
