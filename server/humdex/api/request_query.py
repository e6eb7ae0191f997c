"""The API's requests, to what the engine takes."""

from dataclasses import replace

from humdex.audio.decoding import PcmLayout, decode_pcm
from humdex.errors.cancellation import Checkpoint, carry_on
from humdex.errors.refusal import Reason, Refusal
from humdex.formats.midi.reader import MIDI
from humdex.music.typed_notes import DEFAULT_TEMPO_BPM
from humdex.search import query_forms
from humdex.search.limits import QueryLimits
from humdex.search.query import Query
from humdex.v1 import search_pb2 as pb


def query_of(request: pb.SearchRequest, limits: QueryLimits, checkpoint: Checkpoint = carry_on) -> Query:
    tempo_bpm, first_beat_seconds = metronome_of(request, limits)
    match request.WhichOneof("query"):
        case "audio_file":
            query = query_forms.from_file(request.audio_file, limits, checkpoint)
        case "pcm":
            samples = decode_pcm(request.pcm.data, layout_of(request.pcm.format), limits)
            query = query_forms.from_samples(samples, checkpoint)
        case "pitch":
            query = query_forms.from_pitch(request.pitch.semitones, request.pitch.frames_per_second, limits)
        case "midi_file":
            query = query_forms.from_score(request.midi_file, MIDI, limits)
        case "notes":
            query = query_forms.from_notes(request.notes.notes, tempo_bpm or DEFAULT_TEMPO_BPM, limits)
        case "notes_text":
            query = query_forms.from_text(request.notes_text, tempo_bpm or DEFAULT_TEMPO_BPM, limits)
        case _:
            raise Refusal(
                Reason.NO_QUERY, "the request holds no tune: set audio_file, pcm, pitch, midi_file, notes or notes_text"
            )
    query = replace(query, tempo_bpm=tempo_bpm, first_beat_seconds=first_beat_seconds)
    if not query.typed:  # whose seconds mean nothing until a method has to play it
        query_forms.check_holds_a_tune(query.track)
    return query


def metronome_of(request: pb.SearchRequest | pb.StreamConfig, limits: QueryLimits) -> tuple[float | None, float | None]:
    """The tempo and the time of a beat, where the request gives them."""
    if not request.HasField("tempo_bpm"):
        return None, None
    first_beat_seconds = request.first_beat_seconds if request.HasField("first_beat_seconds") else None
    query_forms.check_metronome(request.tempo_bpm, first_beat_seconds, limits)
    return request.tempo_bpm, first_beat_seconds


def layout_of(pcm: pb.PcmFormat) -> PcmLayout:
    if pcm.sample_format not in pb.SampleFormat.values():
        raise Refusal(Reason.BAD_FIELD, "sample_format must be SAMPLE_FORMAT_INT16 or SAMPLE_FORMAT_FLOAT32")
    sample_is_float = pcm.sample_format == pb.SAMPLE_FORMAT_FLOAT32
    return PcmLayout(pcm.sample_rate_hz, pcm.channels or 1, "<f4" if sample_is_float else "<i2")
