"""The one line that a listener follows in a part."""

from dataclasses import replace

import numpy as np

from humdex.formats.midi.file import Part
from humdex.formats.parts.ornaments import is_mostly_strokes, without_ornaments
from humdex.formats.parts.skyline import accompanies_itself, skyline
from humdex.formats.parts.stray_notes import without_faint_overtones, without_lone_overtones, without_markers
from humdex.formats.parts.two_hands import tune_of_two_hands
from humdex.music.melody import Melody

_LEAST_RESTRUCK_SHARE = 0.1  # with fewer further notes, a hum fits either form


def top_voice(part: Part) -> Melody:
    """A part that is one plain line keeps every note and rest. Each note is ended by the next at the latest."""
    return _melody_of(without_ornaments(_voice(part)))


def restruck_voice(part: Part, line: Melody) -> Melody | None:
    """If tremolo is how `part` plays its top voice `line`, that voice with a note to each beat of a tremolo.

    Unaccented tremolo does not tell a long note from repeated ones, so a singer may know the tune either way.
    """
    if not is_mostly_strokes(part, len(line)):
        return None
    restruck = _melody_of(without_ornaments(_voice(part), restrike_beats=1.0))
    return restruck if len(restruck) > (1 + _LEAST_RESTRUCK_SHARE) * len(line) else None


def _voice(part: Part) -> Part:
    if (part.end_seconds[:-1] > part.onset_seconds[1:]).any():
        part = without_faint_overtones(without_markers(part))
        if accompanies_itself(part):
            return _pedalled(tune_of_two_hands(part))
    notes = skyline(part)
    return part if len(notes) == len(part) else part[without_lone_overtones(part, notes)]


def _pedalled(voice: Part) -> Part:
    """The notes held for as long as the sustain pedal lets them ring."""
    beats_per_second = (voice.end_beats - voice.onset_beats) / (voice.end_seconds - voice.onset_seconds)
    return replace(
        voice,
        end_seconds=voice.end_seconds + voice.pedal_seconds,
        end_beats=voice.end_beats + voice.pedal_seconds * beats_per_second,
    )


def _melody_of(voice: Part) -> Melody:
    """`voice` has no chords."""
    times = np.array([voice.onset_seconds, voice.onset_beats, voice.end_seconds, voice.end_beats], np.float32)
    semitones = voice.semitones.astype(np.float32)
    # Far into a file, single precision can merge onsets that are a tick apart.
    if (merged := times[:2, 1:] <= times[:2, :-1]).any():
        distinct = np.append(~merged.any(axis=0), True)
        times, semitones = times.compress(distinct, axis=1), semitones[distinct]
    onsets, ends = times[:2], times[2:]  # each of shape (2, notes): seconds, then beats
    np.minimum(ends[:, :-1], onsets[:, 1:], out=ends[:, :-1])
    (onset_seconds, onset_beats), (duration_seconds, duration_beats) = onsets, ends - onsets
    return Melody(semitones, onset_seconds, duration_seconds, onset_beats, duration_beats)
