"""Search, GetMelody, ListSongs and GetInfo, through a real server."""

import math
import os

import grpc
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humdex.demo.generated_hum import generate_hum
from humdex.formats.midi.writer import melody_to_midi
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.registry import METHOD_NAMES
from humdex.v1 import search_pb2 as pb
from tests.audio.audio_files import FORMATS, encode, tone
from tests.server.calls import RATE_HZ, TWINKLE, config, connect, pcm_bytes, reason_of, refused, serve_command

ODE = "ode-to-joy.mid"


@pytest.fixture(scope="module")
def ode(tunes):
    return tunes["ode-to-joy"].melody


def note_list(melody, shift=0, stretch=1):
    columns = melody.semitones + shift, melody.onset_seconds * stretch, melody.duration_seconds * stretch
    return {
        "notes": [{"semitones": s, "onset_seconds": o, "duration_seconds": d} for s, o, d in zip(*columns, strict=True)]
    }


def pcm(samples):
    return {"format": {"sample_rate_hz": RATE_HZ}, "data": pcm_bytes(samples)}


def pitch(semitones, frames_per_second=50):
    return {"semitones": semitones, "frames_per_second": frames_per_second}


@pytest.fixture(scope="module")
def forms(ode):
    samples, opening = generate_hum(ode), ode[:24]
    return {
        "audio_file": encode([samples], RATE_HZ),
        "pcm": pcm(samples),
        "pitch": pitch(PitchTrack.of_melody(opening, 50).semitones),
        "midi_file": melody_to_midi(opening),
        "notes": note_list(opening),
        "notes_text": "E4 E4 F4 G4 G4 F4 E4 D4 C4 C4 D4 E4 E4:1.5 D4:0.5 D4:2 E4 E4 F4 G4",
    }


@pytest.mark.parametrize("form", [field.name for field in pb.SearchRequest.DESCRIPTOR.oneofs_by_name["query"].fields])
def test_every_form_of_query_finds_the_song(stub, forms, form):
    response = stub.Search(pb.SearchRequest(**{form: forms[form]}))
    assert response.matches[0].song.path == ODE
    assert len({match.song.path for match in response.matches}) == len(response.matches) == 10
    assert response.method == "align"
    assert response.index_generation == stub.GetInfo(pb.GetInfoRequest()).index_generation
    assert response.HasField("heard") == (form != "pitch")


def test_no_kernel_is_left_to_compile_or_load_once_the_port_is_open(humdex_program, demo_index, forms):
    reporting = {**os.environ, "NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    with serve_command(humdex_program, demo_index, env=reporting) as (process, address), connect(address) as stub:
        for method in METHOD_NAMES:
            for form, value in forms.items():
                assert stub.Search(pb.SearchRequest(**{form: value}, method=method, tempo_bpm=200)).method == method
        process.terminate()
        assert "[cache]" not in process.stdout.read()


@pytest.mark.parametrize("name", ["wav-8-bit", "flac", "mp3", "ogg", "opus", "m4a", "webm"])
def test_every_container_finds_the_song(stub, ode, name):
    clip = encode([generate_hum(ode, seconds=7)] * 2, RATE_HZ, *FORMATS[name])
    assert stub.Search(pb.SearchRequest(audio_file=clip, limit=1)).matches[0].song.path == ODE


def test_a_match_gives_place_key_and_tempo(stub, tunes):
    melody = tunes["happy-birthday"].melody
    passage = melody[6:]
    notes = note_list(passage, shift=-7, stretch=1.25)
    match = stub.Search(pb.SearchRequest(notes=notes)).matches[0]
    song_bpm = 60 * melody.onset_beats[-1] / melody.onset_seconds[-1]
    assert match.song.title == tunes["happy-birthday"].title
    assert match.start_seconds == pytest.approx(passage.onset_seconds[0], abs=0.6)
    assert match.end_seconds == pytest.approx(passage.onset_seconds[-1] + passage.duration_seconds[-1], abs=1.2)
    assert match.key_shift_semitones == pytest.approx(-7, abs=0.3)
    assert match.tempo_ratio == pytest.approx(0.8, rel=0.1)
    assert match.tempo_bpm == pytest.approx(match.tempo_ratio * song_bpm, rel=0.01)
    assert match.confidence_words in {"almost certain", "very likely"}


def test_notes_may_overlap_come_in_any_order_and_hold_chords(stub, forms):
    tidy = pb.SearchRequest(notes=forms["notes"])
    untidy = pb.SearchRequest(notes={"notes": forms["notes"]["notes"][::-1]})
    for note in tidy.notes.notes:
        untidy.notes.notes.add(semitones=note.semitones - 4, onset_seconds=note.onset_seconds, duration_seconds=9)
    assert stub.Search(untidy) == stub.Search(tidy)


SCALE = np.repeat(np.arange(60.0, 68), 25)
REFUSALS = [
    ({}, "NO_QUERY", "notes_text"),
    ({"audio_file": b"not audio"}, "UNDECODABLE", "cannot be decoded"),
    ({"midi_file": b"not MIDI"}, "UNDECODABLE", "MIDI"),
    ({"pcm": pcm(tone(0.3, RATE_HZ))}, "TOO_SHORT", "too short"),
    ({"pcm": pcm(np.zeros(0))}, "TOO_SHORT", "too short"),
    ({"pcm": pcm(np.zeros(5 * RATE_HZ))}, "NO_PITCH_HEARD", "no pitch"),
    ({"pcm": {"data": bytes(99)}}, "BAD_FIELD", "sample_rate_hz"),
    ({"pitch": pitch([*SCALE, math.nan])}, "NOT_FINITE", "NaN"),
    ({"pitch": pitch(SCALE + 300)}, "BAD_FIELD", "Hz"),
    ({"pitch": pitch(SCALE, 0)}, "BAD_FIELD", "frames_per_second"),
    ({"pitch": pitch(np.tile(SCALE, 76))}, "TOO_LONG", "300 seconds"),
    ({"pitch": pitch(np.zeros(300_001), 1000)}, "TOO_LARGE", "300,000"),
    ({"notes": {}}, "TOO_SHORT", "notes"),
    ({"notes": {"notes": [{"semitones": 60}] * 9}}, "BAD_NOTES", "duration_seconds"),
    ({"notes": {"notes": [{}] * 5001}}, "TOO_LARGE", "5,000"),
    ({"notes_text": "C4 X4 G4"}, "BAD_NOTES", "X4"),
    ({"notes_text": "C4:64 " * 12}, "TOO_LONG", "300 seconds"),
    ({"notes_text": TWINKLE, "tempo_bpm": 301}, "BAD_TEMPO", "from 30 to 300"),
    ({"notes_text": TWINKLE, "tempo_bpm": 0}, "BAD_TEMPO", "from 30 to 300"),
    ({"notes_text": TWINKLE, "tempo_bpm": math.nan}, "BAD_TEMPO", "nan"),
    ({"notes_text": TWINKLE, "limit": -1}, "BAD_FIELD", "limit"),
    ({"notes_text": TWINKLE, "limit": 101}, "BAD_FIELD", "limit"),
    ({"notes_text": TWINKLE, "method": "é" * 99_999}, "UNKNOWN_METHOD", "edit-distance"),
    ({"pitch": pitch(SCALE), "method": "soundcompass"}, "TEMPO_REQUIRED", "tempo"),
]


@pytest.mark.parametrize(("fields", "reason", "words"), REFUSALS, ids=[row[1] for row in REFUSALS])
def test_bad_input_is_refused_with_its_cause(stub, fields, reason, words):
    with pytest.raises(grpc.RpcError) as caught:
        stub.Search(pb.SearchRequest(**fields))
    assert reason_of(caught.value) == ("INVALID_ARGUMENT", reason)
    assert words in caught.value.details()


def test_bytes_that_are_not_a_request_are_the_callers_fault(server):
    with grpc.insecure_channel(server.address) as channel:
        assert refused(channel.unary_unary("/humdex.v1.SearchService/Search"), b"\xff\xff") == (
            "INVALID_ARGUMENT",
            "BAD_FIELD",
        )


def test_get_melody_gives_the_notes_that_were_indexed(stub, ode):
    response = stub.GetMelody(pb.GetMelodyRequest(path=ODE))
    assert response.song.path == ODE
    assert [note.semitones for note in response.notes] == ode.semitones.tolist()
    np.testing.assert_allclose([note.onset_seconds for note in response.notes], ode.onset_seconds, atol=0.01)
    assert refused(stub.GetMelody, pb.GetMelodyRequest(path="no.mid")) == ("NOT_FOUND", "SONG_NOT_FOUND")
    assert refused(stub.GetMelody, pb.GetMelodyRequest(path=ODE, melody=1)) == ("INVALID_ARGUMENT", "BAD_FIELD")


def test_pages_of_songs_cover_the_collection_in_order_of_title(stub, tunes):
    pages = [stub.ListSongs(pb.ListSongsRequest(limit=30, offset=offset)) for offset in range(0, len(tunes), 30)]
    songs = [song for page in pages for song in page.songs]
    assert sorted(song.path for song in songs) == sorted(f"{name}.mid" for name in tunes)
    initials = [song.title[0].lower() for song in songs if song.title[0].isascii()]
    assert initials == sorted(initials)
    assert pages[0].total == stub.GetInfo(pb.GetInfoRequest()).songs == len(tunes)


@pytest.mark.parametrize("text", ["FRÈRE", "jacques frere", "Fre\u0300re"])
def test_the_filter_ignores_case_accents_and_word_order(stub, text):
    response = stub.ListSongs(pb.ListSongsRequest(filter=text))
    assert ([song.path for song in response.songs], response.total) == (["frere-jacques.mid"], 1)


def mostly(usual, anything):
    """Requests with one odd field get further than requests in which every field is odd."""
    return st.integers(0, 9).flatmap(lambda roll: anything if roll == 9 else usual)


INTEGERS, NUMBERS, FLOATS = st.integers(-(2**31), 2**31 - 1), st.floats(), st.floats(width=32)
SEMITONES = st.one_of(st.floats(0, 128, width=32), st.integers(50, 70))
NOISE = st.builds(
    lambda seed, size: np.random.default_rng(seed).bytes(size), st.integers(0, 99), st.integers(0, 60_000)
)
AUDIO = st.one_of(NOISE, st.builds(lambda hz: pcm_bytes(tone(2, RATE_HZ, hz)), st.floats(0, 8000)))
PCM_FORMATS = st.builds(
    pb.PcmFormat,
    sample_rate_hz=mostly(st.integers(4000, 20000), INTEGERS),
    channels=mostly(st.integers(0, 2), INTEGERS),
    sample_format=mostly(st.integers(0, 2), INTEGERS),
)
NOTES = st.builds(pb.Note, semitones=SEMITONES, onset_seconds=st.floats(0, 20), duration_seconds=st.floats(1e-9, 9))
ODD_NOTES = st.builds(pb.Note, semitones=FLOATS, onset_seconds=NUMBERS, duration_seconds=NUMBERS)
TYPED = st.lists(st.sampled_from(["C0", "c", "G#4:3", "B8:1/64", "R", "Eb:0.5", "A4:64"]), min_size=3).map(" ".join)
QUERIES = {
    "audio_file": AUDIO.map(lambda data: encode([tone(0.1, 8000)], 8000)[:74] + b"\xff" * 4 + data),
    "pcm": st.builds(pb.Pcm, format=PCM_FORMATS, data=AUDIO),
    "pitch": st.builds(
        lambda runs, rate: pitch([semitones for semitones, frames in runs for _ in range(frames)], rate),
        st.lists(st.tuples(mostly(SEMITONES, FLOATS), st.integers(1, 90)), min_size=1),
        mostly(st.floats(1, 100), NUMBERS),
    ),
    "midi_file": st.binary(min_size=30).map(lambda data: b"MThd\0\0\0\6\0\0\0\1\0\x10MTrk\0\0\1\0\0\x90" + data),
    "notes": st.builds(pb.NoteList, notes=mostly(st.lists(NOTES, min_size=3), st.lists(NOTES | ODD_NOTES))),
    "notes_text": mostly(TYPED, st.text()),
}
OPTIONS = st.fixed_dictionaries(
    {
        "tempo_bpm": mostly(st.none() | st.floats(30, 300), NUMBERS),
        "first_beat_seconds": mostly(st.none() | st.floats(-300, 300), NUMBERS),
        "limit": mostly(st.integers(0, 100), INTEGERS),
        "method": mostly(st.sampled_from(["", *METHOD_NAMES]), st.text()),
    }
)


def answer_or_refusal(call):
    try:
        return call()
    except grpc.RpcError as error:
        code, reason = reason_of(error)
        assert reason and code in {"INVALID_ARGUMENT", "NOT_FOUND"}, error.details()
        return None


@pytest.mark.parametrize("form", QUERIES)
@settings(max_examples=100)
@given(data=st.data(), options=OPTIONS)
def test_any_search_gets_a_sound_answer_or_a_reason(stub, form, data, options):
    request = pb.SearchRequest(**{form: data.draw(QUERIES[form])}, **options)
    for match in (answer_or_refusal(lambda: stub.Search(request)) or pb.SearchResponse()).matches:
        assert 0 <= match.confidence <= 1
        assert 0 <= match.start_seconds <= match.end_seconds
        assert np.isfinite([match.key_shift_semitones, match.tempo_ratio, match.tempo_bpm, match.distance]).all()
        assert len(match.alignment.query_seconds) == len(match.alignment.song_seconds)
        assert (np.diff([match.alignment.query_seconds, match.alignment.song_seconds]) >= 0).all()


@settings(max_examples=60)
@given(
    layout=PCM_FORMATS,
    options=OPTIONS,
    rest=st.lists(
        mostly(st.builds(pb.StreamSearchRequest, audio=AUDIO), st.sampled_from([pb.StreamSearchRequest(), config()])),
        max_size=4,
    ),
)
def test_any_stream_gets_a_final_answer_or_a_reason(stub, layout, options, rest):
    first = pb.StreamSearchRequest(config=pb.StreamConfig(format=layout, **options))
    if responses := answer_or_refusal(lambda: list(stub.StreamSearch(iter([first, *rest])))):
        assert [response.final for response in responses] == [False] * len(rest) + [True]


@settings(max_examples=60)
@given(st.text() | st.just(ODE), st.integers(0, 99) | INTEGERS, st.integers(0, 99) | INTEGERS)
def test_any_lookup_gets_an_answer_or_a_reason(stub, text, first, second):
    answer_or_refusal(lambda: stub.GetMelody(pb.GetMelodyRequest(path=text, melody=first)))
    answer_or_refusal(lambda: stub.ListSongs(pb.ListSongsRequest(filter=text, limit=first, offset=second)))
