"""A request, in any of its forms, to the checked Query that the methods take."""

from dataclasses import replace

import numpy as np

from humdex.audio.decoding import decode_file, decode_pcm
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.errors import HumdexError
from humdex.errors.cancellation import Checkpoint, carry_on
from humdex.errors.refusal import Reason, Refusal, check_count, check_range
from humdex.formats.parts.melody_choice import melodies_of
from humdex.formats.registry import reader_recognising
from humdex.music.arrays import Floats
from humdex.music.melody import Melody
from humdex.music.pitch_track import PitchTrack
from humdex.music.tempo import FASTEST_BPM, SLOWEST_BPM
from humdex.music.typed_notes import DEFAULT_TEMPO_BPM, parse_notes
from humdex.search.limits import QueryLimits
from humdex.search.query import Query
from humdex.v1 import search_pb2 as pb

_SHORTEST_SECONDS = 1.0
_LEAST_VOICED_SECONDS = 0.25
_FEWEST_NOTES = 3
_HIGHEST_SEMITONES = 128
_SAMPLES_BETWEEN_CHECKPOINTS = 30 * SAMPLE_RATE_HZ


def query_of(request: pb.SearchRequest, limits: QueryLimits, checkpoint: Checkpoint = carry_on) -> Query:
    tempo_bpm, first_beat_seconds = metronome_of(request, limits)
    match request.WhichOneof("query"):
        case "audio_file" if reader_recognising(request.audio_file):
            query = _play(_read_midi(request.audio_file, limits), limits)
        case "audio_file":
            query = _hear(decode_file(request.audio_file, limits, checkpoint), checkpoint)
        case "pcm":
            query = _hear(decode_pcm(request.pcm, limits), checkpoint)
        case "pitch":
            query = Query(_read_pitch(request.pitch, limits))
        case "midi_file":
            query = _play(_read_midi(request.midi_file, limits), limits)
        case "notes":
            query = _play(_read_notes(request.notes, tempo_bpm or DEFAULT_TEMPO_BPM, limits), limits)
        case "notes_text":
            query = _play(_read_text(request.notes_text, tempo_bpm or DEFAULT_TEMPO_BPM, limits), limits)
        case _:
            raise Refusal(
                Reason.NO_QUERY, "the request holds no tune: set audio_file, pcm, pitch, midi_file, notes or notes_text"
            )
    check_holds_a_tune(query.pitch)
    return replace(query, tempo_bpm=tempo_bpm, first_beat_seconds=first_beat_seconds)


def metronome_of(request: pb.SearchRequest | pb.StreamConfig, limits: QueryLimits) -> tuple[float | None, float | None]:
    """The tempo and the time of a beat, where the request gives them."""
    if not request.HasField("tempo_bpm"):
        return None, None
    check_range("tempo_bpm", request.tempo_bpm, SLOWEST_BPM, FASTEST_BPM, Reason.BAD_TEMPO)
    if not request.HasField("first_beat_seconds"):
        return request.tempo_bpm, None
    check_range("first_beat_seconds", request.first_beat_seconds, -limits.clip_seconds, limits.clip_seconds)
    return request.tempo_bpm, request.first_beat_seconds


def check_holds_a_tune(pitch: PitchTrack) -> None:
    clip_seconds = len(pitch.semitones) / pitch.frames_per_second
    if clip_seconds < _SHORTEST_SECONDS:
        raise Refusal(Reason.TOO_SHORT, f"the clip is too short ({clip_seconds:.1f} s): give 4 seconds or more")
    if pitch.voiced_seconds < _LEAST_VOICED_SECONDS:
        raise Refusal(Reason.NO_PITCH_HEARD, "no pitch was heard: hum louder, or closer to the microphone")
    voiced = np.flatnonzero(pitch.semitones)
    if (tune_seconds := (voiced[-1] + 1 - voiced[0]) / pitch.frames_per_second) < _SHORTEST_SECONDS:
        raise Refusal(Reason.TOO_SHORT, f"the tune is too short ({tune_seconds:.1f} s): give 4 seconds or more")


def _hear(samples: Floats, checkpoint: Checkpoint) -> Query:
    tracker = PitchTracker()
    for start in range(0, len(samples), _SAMPLES_BETWEEN_CHECKPOINTS):
        checkpoint()
        tracker.feed(samples[start : start + _SAMPLES_BETWEEN_CHECKPOINTS])
    return Query(tracker.track(), samples=samples)


def _play(melody: Melody, limits: QueryLimits) -> Query:
    check_count(len(melody), limits.notes, "notes")
    if len(melody) < _FEWEST_NOTES:
        raise Refusal(Reason.TOO_SHORT, "the tune is too short: give 8 notes or more")
    limits.check_clip_seconds(float(melody.onset_seconds[-1] + melody.duration_seconds[-1]))
    return Query(PitchTrack.of_melody(melody), notes=melody)


def _read_pitch(track: pb.PitchTrack, limits: QueryLimits) -> PitchTrack:
    check_count(len(track.semitones), limits.frames, "pitch frames")
    check_range("frames_per_second", track.frames_per_second, 1, 1000)
    limits.check_clip_seconds(len(track.semitones) / track.frames_per_second)
    semitones = np.array(track.semitones, np.float32)
    if not np.isfinite(semitones).all():
        raise Refusal(Reason.NOT_FINITE, "the pitch track holds NaN or infinity: write 0 for silence")
    _check_semitones(semitones)
    return PitchTrack(semitones, track.frames_per_second)


def _check_semitones(semitones: Floats) -> None:
    if len(outside := semitones[(semitones < 0) | (semitones > _HIGHEST_SEMITONES)]):
        raise Refusal(
            Reason.BAD_FIELD,
            f"semitones must be from 0 to {_HIGHEST_SEMITONES}, not {outside[0]:g}: "
            "give MIDI pitch, which is 69 + 12 * log2(Hz / 440)",
        )


def _read_midi(data: bytes, limits: QueryLimits) -> Melody:
    check_count(len(data), limits.midi_bytes, "bytes of MIDI")
    try:
        return melodies_of(data)[0]
    except HumdexError as error:
        raise Refusal(Reason.UNDECODABLE, f"the MIDI file cannot be used: {error}") from error


def _read_text(text: str, tempo_bpm: float, limits: QueryLimits) -> Melody:
    check_count(len(text), limits.text_characters, "characters of typed notes")
    try:
        return parse_notes(text, tempo_bpm)
    except HumdexError as error:
        raise Refusal(Reason.BAD_NOTES, str(error)) from error


def _read_notes(notes: pb.NoteList, tempo_bpm: float, limits: QueryLimits) -> Melody:
    """Transcribers let notes overlap, so each ends where the next begins, and a chord gives its top note."""
    check_count(len(notes.notes), limits.notes, "notes")
    rows = np.array([(n.semitones, n.onset_seconds, n.duration_seconds) for n in notes.notes]).reshape(-1, 3)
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
    return Melody(semitones, onsets, durations, onsets * (tempo_bpm / 60), durations * (tempo_bpm / 60))
