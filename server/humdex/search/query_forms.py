"""Each form that a tune can come in, to a checked Query. All raise Refusal."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

import numpy as np

from humdex.audio.channels import TuneChannel
from humdex.audio.decoding import decode_channels
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.errors import HumdexError
from humdex.errors.cancellation import Checkpoint, carry_on
from humdex.errors.refusal import Reason, Refusal, check_count, check_range
from humdex.formats.midi.reader import MIDI
from humdex.formats.reader import Reader, SongInFile
from humdex.formats.registry import reader_recognising
from humdex.music.arrays import Floats
from humdex.music.melody import Melody
from humdex.music.pitch_track import PitchTrack
from humdex.music.tempo import FASTEST_BPM, SLOWEST_BPM
from humdex.music.typed_notes import read_tune
from humdex.search.limits import QueryLimits
from humdex.search.query import Query

_SHORTEST_SECONDS = 1.0
_LEAST_VOICED_SECONDS = 0.25
_LEAST_TRACKED_SECONDS = 2.5
_FEWEST_NOTES = 3
_HIGHEST_SEMITONES = 128
_SAMPLES_BETWEEN_CHECKPOINTS = 30 * SAMPLE_RATE_HZ


class Note(Protocol):
    semitones: float
    onset_seconds: float
    duration_seconds: float


def from_file(data: bytes, limits: QueryLimits, checkpoint: Checkpoint = carry_on) -> Query:
    """A file of any format. Its bytes alone say which, so that it reads the same however it was sent."""
    if reader := reader_recognising(data):
        return from_score(data, reader, limits)
    try:
        return from_samples(decode_channels(data, limits, checkpoint), checkpoint)
    except Refusal as refusal:
        if refusal.reason is Reason.UNDECODABLE:
            with suppress(Refusal):  # A MIDI file behind a stray header cannot be recognised, but can be read.
                return from_score(data, MIDI, limits)
        raise


def check_metronome(tempo_bpm: float | None, first_beat_seconds: float | None, limits: QueryLimits) -> None:
    if tempo_bpm is not None:
        check_range("tempo_bpm", tempo_bpm, SLOWEST_BPM, FASTEST_BPM, Reason.BAD_TEMPO)
    if first_beat_seconds is not None:
        check_range("first_beat_seconds", first_beat_seconds, -limits.clip_seconds, limits.clip_seconds)


def check_holds_a_tune(pitch: PitchTrack) -> None:
    clip_seconds = len(pitch.semitones) / pitch.frames_per_second
    if clip_seconds < _SHORTEST_SECONDS:
        raise Refusal(Reason.TOO_SHORT, f"the clip is too short ({clip_seconds:.1f} s): give 4 seconds or more")
    if pitch.voiced_seconds < _LEAST_VOICED_SECONDS:
        raise Refusal(Reason.NO_PITCH_HEARD, "no pitch was heard: hum louder, or closer to the microphone")
    voiced = np.flatnonzero(pitch.semitones)
    if (tune_seconds := (voiced[-1] + 1 - voiced[0]) / pitch.frames_per_second) < _SHORTEST_SECONDS:
        raise Refusal(Reason.TOO_SHORT, f"the tune is too short ({tune_seconds:.1f} s): give 4 seconds or more")


def from_samples(samples: Floats, checkpoint: Checkpoint = carry_on) -> Query:
    """Audio at the tracker's rate, either mono or of shape (channels, samples)."""
    tune = TuneChannel()
    for start in range(0, samples.shape[-1], _SAMPLES_BETWEEN_CHECKPOINTS):
        checkpoint()
        tune.feed(np.atleast_2d(samples)[:, start : start + _SAMPLES_BETWEEN_CHECKPOINTS])
        tune.catch_up()
    query = Query(tune.track(), samples=tune.samples())
    # In a dense mix, the tracker may hear too little for any method.
    return (query.track.voiced_seconds < _LEAST_TRACKED_SECONDS and query.as_a_mix()) or query


def _check_note_count(count: int, limits: QueryLimits) -> None:
    check_count(count, limits.notes, "notes")
    if count < _FEWEST_NOTES:
        raise Refusal(Reason.TOO_SHORT, "the tune is too short: give 8 notes or more")


def _from_melody(melody: Melody, limits: QueryLimits) -> Query:
    _check_note_count(len(melody), limits)
    limits.check_clip_seconds(float(melody.onset_seconds[-1] + melody.duration_seconds[-1]))
    return Query(notes=melody)


def from_pitch(frames: Sequence[float], frames_per_second: float, limits: QueryLimits) -> Query:
    check_count(len(frames), limits.frames, "pitch frames")
    check_range("frames_per_second", frames_per_second, 1, 1000)
    limits.check_clip_seconds(len(frames) / frames_per_second)
    semitones = np.array(frames, np.float32)
    if not np.isfinite(semitones).all():
        raise Refusal(Reason.NOT_FINITE, "the pitch track holds NaN or infinity: write 0 for silence")
    _check_semitones(semitones)
    return Query(PitchTrack(semitones, frames_per_second))


def _check_semitones(semitones: Floats) -> None:
    if len(outside := semitones[(semitones < 0) | (semitones > _HIGHEST_SEMITONES)]):
        raise Refusal(
            Reason.BAD_FIELD,
            f"semitones must be from 0 to {_HIGHEST_SEMITONES}, not {outside[0]:g}: "
            "give MIDI pitch, which is 69 + 12 * log2(Hz / 440)",
        )


def from_score(data: bytes, reader: Reader, limits: QueryLimits) -> Query:
    """The likeliest melody of the first song in a file of notes."""
    check_count(len(data), limits.midi_bytes, f"bytes of {reader.name}")
    try:
        song = reader.open_song(data, "", None).with_melodies("")
    except HumdexError as error:
        song = SongInFile([], problem=str(error))
    if not song.melodies:
        raise Refusal(Reason.UNDECODABLE, f"the {reader.name} file cannot be used: {song.problem}")
    return _from_melody(song.melodies[0], limits)


def from_text(text: str, tempo_bpm: float, limits: QueryLimits) -> Query:
    check_count(len(text), limits.text_characters, "characters of typed notes")
    try:
        readings = read_tune(text)
    except HumdexError as error:
        raise Refusal(Reason.BAD_NOTES, str(error)) from error
    _check_note_count(len(readings[0]), limits)
    typed = [reading for reading in readings if len(reading) >= _FEWEST_NOTES]
    if typed[0].directions is not None:
        return Query(typed=typed)
    return replace(_from_melody(typed[0].played(tempo_bpm), limits), typed=typed)


def from_notes(notes: Sequence[Note], tempo_bpm: float, limits: QueryLimits) -> Query:
    """Transcribers let notes overlap, so each ends where the next begins, and a chord gives its top note."""
    check_count(len(notes), limits.notes, "notes")
    rows = np.array([(n.semitones, n.onset_seconds, n.duration_seconds) for n in notes]).reshape(-1, 3)
    if not np.isfinite(rows).all():
        raise Refusal(Reason.NOT_FINITE, "a note holds NaN or infinity")
    if (rows[:, 1] < 0).any() or (rows[:, 2] <= 0).any():
        raise Refusal(Reason.BAD_NOTES, "each note needs an onset_seconds of 0 or more, and a duration_seconds above 0")
    limits.check_clip_seconds(rows[:, 1:].max(initial=0))
    rows = rows.astype(np.float32)
    _check_semitones(rows[:, 0])
    rows = rows[rows[:, 0] > 0]  # as in a pitch track, 0 is silence
    rows = rows[np.lexsort((-rows[:, 0], rows[:, 1]))]
    semitones, onsets, durations = np.ascontiguousarray(rows[np.diff(rows[:, 1], prepend=-1) > 0].T)
    durations = np.minimum(durations, np.diff(onsets, append=np.float32(np.inf)))
    beats_per_second = tempo_bpm / 60
    return _from_melody(
        Melody(semitones, onsets, durations, onsets * beats_per_second, durations * beats_per_second), limits
    )
