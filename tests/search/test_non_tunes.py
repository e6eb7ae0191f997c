from dataclasses import replace

import numpy as np
import pytest

from bench.accuracy.noises import NOISES, as_audio, as_pitch
from humdex.audio.decoding import PcmLayout
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.demo.generated_hum import generate_hum
from humdex.formats.midi.writer import melody_to_midi
from humdex.indexer.build import build_index
from humdex.indexer.index import open_index
from humdex.music.pitch_track import PitchTrack
from humdex.music.typed_notes import parse_notes
from humdex.search import query_forms
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.live.early_stop import Stop
from humdex.search.live.session import LiveSearch
from humdex.search.methods.registry import METHOD_NAMES
from humdex.search.non_tunes import NonTune, non_tune_of
from humdex.search.query import Query
from tests.mixes import played

SCALE = "C4 D4 E4 F4 G4 A4 B4 C5 B4 A4 G4 F4 E4 D4 "
FIGURES = {
    "scale": (SCALE * 2, "a scale or an arpeggio"),
    "arpeggio": ("C4 E4 G4 C5 G4 E4 " * 4, "a scale or an arpeggio"),
    "doorbell": ("G4 E4 C4:2 " * 7, "two or three notes"),
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """Of songs that hold the figures note for note."""
    songs, index = tmp_path_factory.mktemp("figures"), tmp_path_factory.mktemp("index")
    for name, (text, _) in FIGURES.items():
        (songs / f"{name}.mid").write_bytes(melody_to_midi(parse_notes(text + "A4 F4:2 D5 B4 G4:2 E4 A4 D4 C4:2")))
    build_index(songs, index)
    return Engine(open_index(index), QueryLimits())


@pytest.mark.parametrize("form", [as_pitch, as_audio])
@pytest.mark.parametrize("noise", NOISES)
def test_sirens_chimes_and_exercises_are_no_tunes(noise, form):
    rng = np.random.default_rng(0)
    kinds = [non_tune_of(form(NOISES[noise](rng)).track) for _ in range(20)]
    usual = {"siren": NonTune.GLIDE, "scale": NonTune.EXERCISE, "arpeggio": NonTune.EXERCISE}
    assert None not in kinds
    assert kinds.count(usual.get(noise, NonTune.FEW_NOTES)) >= 16


@pytest.mark.parametrize(
    ("pitches", "beats"),
    [
        ([0, 2, 5.3, 7, 8, 10, 12, 10.7, 8.3, 7, 5.3, 2.7, 0], [1, 2, 1, 1, 1, 1, 2, 1, 1, 1, 1, 2, 1]),
        ([0, 1, 2, 3, 5, 6, 7, 9, 10, 11, 12], [1, 1, 1, 2, 1, 1, 2, 1, 1, 1, 1]),
    ],
    ids=["minor", "chromatic"],
)
def test_a_legato_scale_whose_semitones_run_together_is_still_a_scale(pitches, beats):
    track = PitchTrack(np.repeat(np.float32(pitches) + 55, 25 * np.array(beats)), 50)
    assert non_tune_of(track) is NonTune.EXERCISE


@pytest.mark.parametrize("semitones", [8, 10, 12])
@pytest.mark.parametrize("cycle_seconds", [0.3, 0.35])
def test_a_quick_siren_is_no_tune_even_if_it_rests_at_the_top_and_breaks_off(cycle_seconds, semitones):
    phase = (np.arange(600) / 100 / cycle_seconds + 0.3) % 1
    curve = (60 + semitones * np.minimum(1.5 * abs(2 * phase - 1), 1)) * (phase < 0.75)
    assert non_tune_of(as_audio(curve).track)


def test_a_long_note_that_hides_no_step_makes_a_tune_of_a_scale():
    pitches, beats = [0, 2, 4, 5, 7, 9, 11, 12], [1, 2, 1, 2, 1, 2, 1, 1]
    assert non_tune_of(PitchTrack(np.repeat(np.float32(pitches) + 55, 25 * np.array(beats)), 50)) is None


@pytest.mark.parametrize("method", METHOD_NAMES)
@pytest.mark.parametrize("figure", FIGURES)
def test_a_figure_is_unlikely_even_where_a_song_holds_it_and_the_advice_says_why(engine, figure, method):
    text, reason = FIGURES[figure]
    ranking = engine.rank(Query(notes=parse_notes(text, tempo_bpm=120), tempo_bpm=120), method)
    assert ranking.matches[0].hit.confidence < 0.2
    assert reason in ranking.advice


def test_a_scale_that_goes_on_into_a_tune_is_found(engine):
    (match, *_) = engine.rank(Query(notes=parse_notes(SCALE + "A4 F4:2 D5 B4 G4:2 E4 A4 D4 C4:2"))).matches
    assert (match.song.path, match.hit.confidence > 0.8) == ("scale.mid", True)


def test_typed_text_is_taken_as_it_is(engine):
    assert "arpeggio" not in engine.rank(query_forms.from_text(SCALE * 2, 100, QueryLimits())).advice


def test_a_live_search_is_never_sure_of_a_scale(engine):
    samples = as_audio(PitchTrack.of_melody(parse_notes(SCALE * 2, tempo_bpm=120)).semitones).samples
    search = LiveSearch(engine, PcmLayout(SAMPLE_RATE_HZ))
    stops = [search.feed((32767 * piece).astype("<i2").tobytes()).stop for piece in np.array_split(samples, 28)]
    assert Stop.CONFIDENT not in stops


def test_real_tunes_pass_even_if_they_open_with_a_scale_or_a_chord(tunes):
    openings = [
        "D5 C#5:0.75 B4:0.25 A4:1.5 G4:0.5 F#4 E4 D4:1.5",  # Joy to the World
        "G4:0.75 E4:0.25 C4 E4 G4 C5:2",  # The Star-Spangled Banner
        "E4 G#4 F#4 B3:3 E4 F#4 G#4 E4:3",  # the Westminster quarters
    ]
    for melody in [*map(parse_notes, openings), *(tune.melody[:16] for tune in tunes.values())]:
        assert non_tune_of(PitchTrack.of_melody(melody)) is None


def test_notes_that_only_their_loudness_divides_are_counted():
    legato = PitchTrack(np.repeat(np.float32([60, 62]), [240, 90]), 50)
    assert non_tune_of(legato) is NonTune.FEW_NOTES
    assert non_tune_of(replace(legato, loudness_db=np.float32(np.arange(330) % 30 > 3) * 8)) is None


@pytest.mark.parametrize("seed", range(4))
def test_a_stepwise_tune_is_no_scale_wherever_a_live_search_stops(tunes, seed):
    tracker = PitchTracker()
    tracker.feed(generate_hum(tunes["ode-to-joy"].melody, seed=seed, seconds=9, sample_rate_hz=SAMPLE_RATE_HZ))
    track = tracker.track()
    first = int(np.argmax(track.semitones > 0))
    for end in range(first + 200, len(track.semitones), 5):
        assert non_tune_of(PitchTrack(track.semitones[:end], 50, track.loudness_db[:end])) is None


@pytest.mark.parametrize(("shift", "ringing"), [(-17, 1), (-5, 2), (0, 3), (7, 3)])
@pytest.mark.parametrize("name", FIGURES)
def test_a_played_figure_is_no_tune_though_its_notes_ring_on(engine, name, shift, ringing):
    figure = parse_notes(FIGURES[name][0], tempo_bpm=150)
    samples = played(figure.semitones + shift, figure.onset_seconds, ringing * figure.duration_seconds, 9)
    assert engine.rank(query_forms.from_samples(samples)).matches[0].hit.confidence < 0.5
