"""soundcompass, edit-distance and ngram, from a query to its hits."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from humdex.client import Client, SearchError
from humdex.demo.generated_hum import wav_bytes
from humdex.errors.refusal import Reason, Refusal
from humdex.indexer.windows.soundcompass import CompassParameters, build_windows
from humdex.music.melody import Melody, MelodyTable
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.soundcompass.search import SoundCompass
from humdex.search.methods.whistle.edit_distance import EditDistance
from humdex.search.methods.whistle.note_search import EDIT_DISTANCE, NGRAM, NoteSearch, NoteSettings, notes_of
from humdex.search.query import Query

METHODS = ("soundcompass", "edit-distance", "ngram")
FRAMES_PER_SECOND = 100


def random_tune(seed, notes=80):
    """One note to a beat at 120 beats a minute, each followed by a breath."""
    steps = np.random.default_rng(seed).choice([-5, -4, -2, -1, 0, 1, 2, 3, 5], notes)
    pitches = (55 + np.abs((np.cumsum(steps) + 8) % 32 - 16)).astype(np.float32)
    beats, lengths = np.arange(notes, dtype=np.float32), np.full(notes, 0.8, np.float32)
    return Melody(pitches, beats / 2, lengths / 2, beats, lengths)


def methods_on(songs, parameters=None):
    table, parameters = MelodyTable.of_songs(songs), parameters or CompassParameters()
    compass = SoundCompass(table, build_windows(table, parameters), parameters)
    return dict(zip(METHODS, (compass, NoteSearch(table, EDIT_DISTANCE), NoteSearch(table, NGRAM)), strict=True))


@pytest.fixture(scope="module")
def methods():
    return methods_on([[random_tune(seed)] for seed in range(60)])


def sung(notes, *, shift=0.0, lead_seconds=0.5, tempo_bpm=120.0, tail_seconds=0.3):
    stretch = 120 / tempo_bpm
    onsets = lead_seconds + stretch * (notes.onset_seconds - notes.onset_seconds[0])
    moved = Melody(notes.semitones + shift, onsets, stretch * notes.duration_seconds, onsets, notes.duration_beats)
    pitch = np.pad(PitchTrack.of_melody(moved, FRAMES_PER_SECOND).semitones, (0, int(tail_seconds * FRAMES_PER_SECOND)))
    return Query(PitchTrack(pitch, FRAMES_PER_SECOND), tempo_bpm=tempo_bpm)


@pytest.mark.parametrize("method", METHODS)
def test_a_passage_is_found_in_another_key_and_tempo_and_placed(methods, method):
    hits = methods[method].rank(sung(random_tune(11)[24:40], shift=-4.45, tempo_bpm=90), 5)
    assert hits[0].melody == 11
    assert hits[0].distance == pytest.approx(0, abs=1e-3)
    assert hits[0].key_shift_semitones == pytest.approx(-4.45, abs=0.05)
    assert hits[0].song_seconds[[0, -1]] == pytest.approx([12, 20], abs=0.15)
    assert hits[0].query_seconds[[0, -1]] == pytest.approx([0.5, 0.5 + 16 * 60 / 90], abs=0.2)
    assert hits[0].confidence > hits[1].confidence
    assert hits[0].confidence > 0.8 or method == "ngram"  # whose few bins let many of these tunes come close


@pytest.mark.parametrize("method", METHODS)
def test_each_song_appears_once_even_if_it_fills_the_nearest_places(method):
    versions = [
        replace(random_tune(0), semitones=random_tune(0).semitones + np.eye(80)[8 + n % 16] * (1 + n // 16))
        for n in range(96)
    ]
    hits = methods_on([versions, [random_tune(1)], [random_tune(2)[:1]]])[method].rank(sung(random_tune(0)[8:24]), 10)
    assert hits[0].melody < 96
    assert sorted(hit.melody for hit in hits[1:]) == [96, 97]


@pytest.mark.parametrize("method", METHODS)
def test_confidence_does_not_depend_on_the_limit(methods, method):
    query = sung(random_tune(7)[24:40])
    assert len({methods[method].rank(query, limit)[0].confidence for limit in (1, 10, 100)}) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("songs", [1, 3, 60])
def test_tunes_that_are_not_there_are_seldom_confident(method, songs):
    search = methods_on([[random_tune(seed)] for seed in range(songs)])[method]
    assert sum(search.rank(sung(random_tune(seed, 17)), 1)[0].confidence >= 0.8 for seed in range(100, 200)) <= 5


@pytest.mark.parametrize("method", METHODS)
def test_one_note_is_never_confident_even_if_a_song_has_it(method):
    drone = replace(random_tune(0), semitones=np.full(80, 60, np.float32))
    search = methods_on([[drone], *([random_tune(seed)] for seed in range(20))])[method]
    assert search.rank(sung(drone[:20]), 1)[0].confidence == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sound", ["silence", "noise", "held note"])
def test_sounds_with_no_tune_are_refused_or_not_confident(server, method, sound):
    seconds = np.arange(160_000) / 16_000
    samples = {
        "silence": 0 * seconds,
        "noise": np.random.default_rng(0).normal(0, 0.2, len(seconds)),
        "held note": 0.3 * np.sin(2 * np.pi * 220 * seconds),
    }[sound]
    with Client(server.address) as client:
        try:
            matches = client.search(wav_bytes(samples), method=method, tempo_bpm=120).matches
        except SearchError as error:
            assert error.reason in ("NO_PITCH_HEARD", "TOO_SHORT")
        else:
            assert matches[0].confidence < 0.1


@pytest.mark.parametrize("method", METHODS)
def test_a_hum_finds_its_song_through_the_server(server, hum, method):
    with Client(server.address) as client:
        response = client.search(hum("twinkle-twinkle", tempo_bpm=110), method=method, tempo_bpm=110)
    assert "twinkle-twinkle.mid" in [match.song.path for match in response.matches[: 5 if method == "ngram" else 1]]


def test_soundcompass_says_what_is_missing(methods):
    with pytest.raises(Refusal, match="tempo") as no_tempo:
        methods["soundcompass"].rank(replace(sung(random_tune(7)), tempo_bpm=None), 1)
    with pytest.raises(Refusal, match=r"needs 16 beats.*8\.0 s.*has 9") as too_short:
        methods["soundcompass"].rank(sung(random_tune(7)[:10], tail_seconds=10), 1)
    assert (no_tempo.value.reason, too_short.value.reason) == (Reason.TEMPO_REQUIRED, Reason.TOO_SHORT)


def test_soundcompass_searches_only_the_middle_window(methods):
    patchwork = np.concatenate(
        [random_tune(1).semitones[:8], random_tune(7).semitones[:16], random_tune(2).semitones[:9]]
    )
    hit = methods["soundcompass"].rank(sung(replace(random_tune(0, 33), semitones=patchwork)), 1)[0]
    assert (hit.melody, hit.distance, hit.query_seconds[0]) == (7, 0, pytest.approx(4.5))


def test_soundcompass_follows_the_parameters_of_its_index():
    short = methods_on([[random_tune(seed)] for seed in range(20)], CompassParameters(8, 1, 1.0, "mean"))
    hit = short["soundcompass"].rank(sung(random_tune(7)[3:11]), 1)[0]
    assert (hit.melody, hit.distance, hit.song_seconds[0]) == (7, 0, 1.5)


def test_the_click_corrects_a_late_first_note(methods):
    query = sung(random_tune(7)[:16], lead_seconds=2.0)
    query.pitch.semitones[200:211] = 0
    assert methods["soundcompass"].rank(query, 1)[0].query_seconds[0] == pytest.approx(2.11)
    assert methods["soundcompass"].rank(replace(query, first_beat_seconds=1.0), 1)[0].query_seconds[0] == 2.0


def test_a_cough_in_the_count_in_is_passed_over_but_an_upbeat_is_not(methods):
    query = replace(sung(random_tune(7)[:16], lead_seconds=2.0), first_beat_seconds=2.5)
    query.pitch.semitones[30:60] = 50
    hit = methods["soundcompass"].rank(query, 1)[0]
    assert (hit.melody, hit.distance, hit.query_seconds[0]) == (7, 0, 2.0)


@pytest.mark.parametrize(("seconds", "enough"), [(0, False), (0.4, False), (8.4, False), (8.52, True)])
def test_a_stream_has_enough_16_beats_after_its_first_note(methods, seconds, enough):
    whole = sung(random_tune(7))
    so_far = PitchTrack(whole.pitch.semitones[: int(seconds * FRAMES_PER_SECOND)], FRAMES_PER_SECOND)
    assert methods["soundcompass"].has_enough(replace(whole, pitch=so_far)) == enough


def test_ngram_says_how_many_notes_it_needs(methods):
    with pytest.raises(Refusal, match="needs 6 separate notes or more, and heard 5"):
        methods["ngram"].rank(sung(random_tune(7)[:5]), 1)


def test_a_whistle_is_heard_by_its_fft_peak_and_a_voice_by_its_pitch_track():
    samples = np.sin(2 * np.pi * 880 * np.arange(12_000) / 12_000).astype(np.float32)
    for tracked, heard in ((90, 81), (57, 57)):
        query = Query(PitchTrack(np.full(50, tracked, np.float32), 50), samples=samples)
        assert notes_of(query, "median").semitones == pytest.approx([heard], abs=0.05)


def test_a_weighted_sum_lies_between_frequency_and_duration(tunes):
    table = MelodyTable.of_songs([[tune.melody] for tune in tunes.values()])
    notes = notes_of(Query(PitchTrack.of_melody(table[0]), notes=table[0][:12]), "median")
    frequency, both, duration = (
        NoteSearch(table, NoteSettings(EditDistance(), duration_weight=weight)).distances(notes)
        for weight in (0, 0.25, 1)
    )
    assert frequency != pytest.approx(duration)
    assert both == pytest.approx(0.75 * frequency + 0.25 * duration, abs=1e-4)


def test_the_note_methods_take_no_memory_until_they_are_used():
    table = MelodyTable.of_songs([[random_tune(0, 100_000)]])
    tracemalloc.start()
    searches = [NoteSearch(table, settings) for settings in (EDIT_DISTANCE, NGRAM)]
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 5_000 * len(searches)
