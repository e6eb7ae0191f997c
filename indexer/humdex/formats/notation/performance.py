"""A score played out into timed parts, like those of a MIDI file."""

from collections import defaultdict

import numpy as np

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import MAX_BEATS, MAX_HOURS, MAX_NOTES, TRACK_NAME, MidiFile, Part, Text
from humdex.formats.notation.repeats import playing_order
from humdex.formats.notation.score import Measure, Score, Voice
from humdex.music.arrays import Doubles

MAX_VOICES = 256

_DEFAULT_BPM = 120.0
_SLOWEST_BPM, _FASTEST_BPM = 10, 1000  # any other tempo is a slip, or a trick of playback
_LOUDNESS = 0.6
_BEAT_DECIMALS = 5  # sums of tuplets that should be equal are so after rounding
_TIE_SLACK_BEATS = 0.01

# For each measure, the beats at which it is played.
_Starts = dict[int, list[float]]


def perform(score: Score) -> MidiFile:
    """A voice's part has the track `voice.part` and the channel `voice.staff`."""
    voices = [voice for voice in score.voices if voice.notes]
    if not voices:
        raise UnusableFile("it has no notes")
    if len(voices) > MAX_VOICES:
        raise UnusableFile(f"more than {MAX_VOICES} voices or staves")
    starts: dict[int, _Starts] = {}  # by the identity of a list of measures
    tempos = {0.0: score.tempo_bpm if score.tempo_bpm and _is_playable(score.tempo_bpm) else _DEFAULT_BPM}
    for voice in reversed(voices):
        if id(voice.measures) not in starts:
            starts[id(voice.measures)] = _starts_of(voice.measures, score.section_order, tempos)
    if sum(len(starts[id(voice.measures)][note.measure]) for voice in voices for note in voice.notes) > MAX_NOTES:
        raise UnusableFile(f"more than {MAX_NOTES:,} notes, with its repeats")

    played = [_played_notes(voice, starts[id(voice.measures)]) for voice in voices]
    last_beat = max(ends.max() for _, ends, _ in played)
    changes = np.array([*sorted(beat for beat in tempos if beat < last_beat), last_beat])
    seconds = np.append(0, np.cumsum(np.diff(changes) * [60 / tempos[beat] for beat in changes[:-1]]))
    if last_beat > MAX_BEATS or seconds[-1] > MAX_HOURS * 3600:
        raise UnusableFile(f"longer than {MAX_HOURS} hours or {MAX_BEATS:,} beats")
    parts = [
        Part(
            track=voice.part,
            channel=voice.staff,
            program=voice.program,
            is_drums=voice.is_drums,
            semitones=semitones.clip(1, 127),
            loudness=np.full(len(onsets), _LOUDNESS),
            onset_seconds=np.interp(onsets, changes, seconds),
            end_seconds=np.interp(ends, changes, seconds),
            onset_beats=onsets,
            end_beats=ends,
            pedal_seconds=np.zeros(len(onsets)),
        )
        for voice, (onsets, ends, semitones) in zip(voices, played, strict=True)
    ]
    return MidiFile(parts, [Text(voice.part, TRACK_NAME, 0.0, voice.name.encode()) for voice in voices])


def _is_playable(bpm: float) -> bool:
    return _SLOWEST_BPM <= bpm <= _FASTEST_BPM


def _starts_of(measures: list[Measure], section_order: str, tempos: dict[float, float]) -> _Starts:
    """Adds the tempo changes to `tempos`. A jump goes back to the tempo that is written for where it lands."""
    written_bpm: list[float | None] = [None]  # at the start of each measure
    for measure in measures:
        written_bpm.append(measure.tempos[max(measure.tempos)] if measure.tempos else written_bpm[-1])
    starts, beat, previous = defaultdict(list), 0.0, -1
    for number in playing_order(measures, section_order):
        starts[number].append(beat)
        resumed = written_bpm[number] if number != previous + 1 else None
        for offset, bpm in [(0.0, resumed), *measures[number].tempos.items()]:
            if bpm and _is_playable(bpm):
                tempos[round(beat + offset, _BEAT_DECIMALS)] = bpm
        beat, previous = beat + measures[number].beats, number
    return starts


def _played_notes(voice: Voice, starts: _Starts) -> tuple[Doubles, Doubles, Doubles]:
    """Onsets, ends and pitches, with tied notes as one."""
    struck = sorted(
        (start + offset, semitones, beats, is_tied)
        for measure, offset, beats, semitones, is_tied in voice.notes
        for start in starts[measure]
    )
    rows: list[list[float]] = []
    held: dict[float, list[float]] = {}  # by pitch, the row of a note that is tied to the next
    for onset, semitones, beats, is_tied in struck:
        row = held.pop(semitones, None)
        if row and abs(row[1] - onset) < _TIE_SLACK_BEATS:
            row[1] = onset + beats
        else:
            rows.append(row := [onset, onset + beats, semitones])
        if is_tied:
            held[semitones] = row
    onsets, ends, pitches = np.ascontiguousarray(np.array(rows).round(_BEAT_DECIMALS).T)
    return onsets, np.maximum(ends, onsets + _TIE_SLACK_BEATS), pitches
