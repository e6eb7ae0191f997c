"""`align` from audio to a ranking, on simulated singers that have nothing to do with the demo's."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.accuracy.conditions import CONDITIONS
from bench.training import sound
from bench.training.singer import sing
from bench.training.tunes import random_tune
from humdex.audio.decoding import decode_file
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.demo.generated_hum import generate_hum
from humdex.errors.refusal import Refusal
from humdex.indexer.windows.align.codes import build_windows
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import PitchTrack
from humdex.music.typed_notes import parse_notes
from humdex.search.methods.align import Align
from humdex.search.query import Query

NAMES = ["ode-to-joy", "greensleeves", "amazing-grace", "oh-susanna", "auld-lang-syne", "happy-birthday"]
SENTENCES = [
    "Could you tell me where the station is? I think my train leaves at seven, and I still have to buy a ticket.",
    "The folder must be new or empty, and it may lie inside the collection",
    "A second run reads only the files whose size or times have changed since the first",
]


def method_for(melodies):
    table = MelodyTable.of_songs([[melody] for melody in melodies])
    return Align(table, build_windows(table))


def heard(samples):
    tracker = PitchTracker()
    tracker.feed(np.asarray(samples, np.float32))
    return Query(tracker.track())


def best_confidence(align, query):
    try:
        return max((hit.confidence for hit in align.rank(query, 10)), default=0)
    except Refusal:
        return 0


@pytest.fixture(scope="module")
def number(tunes):
    return list(tunes).index


@pytest.fixture(scope="module")
def small(tunes):
    return method_for(tune.melody for tune in tunes.values())


@pytest.fixture(scope="module")
def large(tunes):
    """Enough windows for FAISS to search only some of its lists."""
    rng = np.random.default_rng(1)
    return method_for([*(tune.melody for tune in tunes.values()), *(random_tune(rng, 80) for _ in range(800))])


@pytest.fixture(params=["small", "large"])
def align(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(("shift", "speed", "first"), [(0, 1, 0), (-17.4, 0.5, 5), (22, 1.7, 9)])
def test_any_key_tempo_and_part_is_found_and_described(large, tunes, number, shift, speed, first):
    passage = tunes["greensleeves"].melody[first : first + 15]
    track = PitchTrack.of_melody(passage)
    (hit, *others) = large.rank(Query(PitchTrack((track.semitones + shift) * (track.semitones > 0), 100 * speed)), 5)
    assert hit.melody == number("greensleeves")
    assert hit.confidence > 0.8 > 0.2 > max(other.confidence for other in others)
    assert hit.key_shift_semitones == pytest.approx(shift, abs=0.1)
    assert hit.song_seconds[:-1] == pytest.approx(passage.onset_seconds, abs=0.01)
    assert hit.query_seconds[:-1] == pytest.approx(passage.onset_seconds / speed, abs=0.09)


def test_singers_of_every_skill_are_mostly_found_and_seldom_confidently_wrong(align, tunes):
    rng, firsts = np.random.default_rng(2), []
    for wanted, tune in enumerate(tunes.values()):
        start = rng.integers(max(len(tune.melody) - 20, 1))
        sung = sing(rng, tune.melody[start : start + 20])
        hit = align.rank(Query(PitchTrack((sung.semitones + 55) * sung.voiced, 50)), 1)[0]
        firsts.append((hit.melody == wanted, hit.confidence >= 0.8))
    right, confident = np.array(firsts).T
    assert right.mean() >= 0.78  # the worst of these singers are far worse than real ones
    assert right[confident].mean() >= 0.95
    assert confident[right].mean() >= 0.5


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_hum_survives(large, tunes, number, condition):
    rng, found = np.random.default_rng(3), 0
    for name in NAMES:
        samples = generate_hum(tunes[name].melody, seconds=9, sample_rate_hz=SAMPLE_RATE_HZ).astype(np.float64)
        spoiled = CONDITIONS[condition](rng, samples, heard(samples).pitch)
        found += large.rank(heard(spoiled), 1)[0].melody == number(name)
    assert found >= len(NAMES) - 1


def test_a_song_that_is_not_there_is_seldom_confident(align):
    rng = np.random.default_rng(4)
    hums = [sing(rng, random_tune(rng, rng.integers(8, 30))) for _ in range(60)]
    confidences = [best_confidence(align, Query(PitchTrack((hum.semitones + 55) * hum.voiced, 50))) for hum in hums]
    assert np.mean(np.array(confidences) >= 0.8) <= 0.05


@pytest.mark.parametrize("seed", range(4))
def test_silence_noise_clicks_and_a_held_note_are_never_confident(align, seed):
    rng, samples = np.random.default_rng(seed), 8 * SAMPLE_RATE_HZ
    frames = np.arange(400)
    wobble = 50 + 5 * seed + 0.1 * seed * np.sin(frames * 0.7)
    for signal in (
        np.zeros(samples),
        sound.noise(rng, samples, seed / 2),
        sound.clicks(rng, samples),
        sound.voice(rng, wobble, frames > 40),
        sound.voice(rng, wobble, frames % 25 > 5),
    ):
        assert best_confidence(align, heard(0.1 * signal / sound.rms(signal))) < 0.5


@pytest.mark.parametrize("voice", ["en-us", "en-gb+f3", "de", "fr+m3", "es+f2"])
@pytest.mark.parametrize("words", SENTENCES)
def test_speech_is_never_confident(align, require, voice, words):
    wav = subprocess.run([require("espeak-ng"), "-v", voice, "--stdout", words], capture_output=True, check=True).stdout
    query = heard(decode_file(wav, ClipLimits()))
    assert query.pitch.voiced_seconds > 2
    assert best_confidence(align, query) < 0.5


@pytest.mark.parametrize("count", [1, 8, 40])
def test_copies_of_a_tune_rank_together_and_keep_its_confidence(small, tunes, count):
    tune, others = tunes["oh-susanna"].melody, [tune.melody for tune in tunes.values()]
    copies = [
        replace(tune, semitones=tune.semitones + k % 12, onset_seconds=tune.onset_seconds * (1 + k / 100))
        for k in range(1, count + 1)
    ]
    query = heard(generate_hum(tune, seconds=8, sample_rate_hz=SAMPLE_RATE_HZ))
    alone = small.rank(query, 1)[0]
    with_copies = method_for([*others, *copies])
    *together, rival = with_copies.rank(query, count + 2)
    assert {hit.melody for hit in together} == {alone.melody, *range(len(others), len(others) + count)}
    assert len({hit.tune for hit in together}) == 1
    assert rival.tune == rival.melody
    assert min(hit.confidence for hit in together) > alone.confidence - 0.02 > 0.8 > rival.confidence
    assert with_copies.rank(query, 1)[0].confidence > alone.confidence - 0.02


@pytest.mark.parametrize("notes", [7, 10, 14])
def test_different_tunes_that_begin_alike_are_not_both_confident(small, tunes, notes):
    wrong = 0
    for wanted, tune in enumerate(tunes.values()):
        track = PitchTrack.of_melody(tune.melody[:notes])
        hits = small.rank(Query(PitchTrack(track.semitones, 80)), 10)
        sure = [hit.melody for hit in hits if hit.confidence >= 0.8]
        assert len(sure) <= 1
        wrong += sure not in ([], [wanted])
    assert wrong <= 0.03 * len(tunes)


@pytest.mark.parametrize("multiple", [0.5, 1, 2])
def test_the_metronome_tells_apart_two_notations_of_a_tune(tunes, multiple):
    tune = tunes["ode-to-joy"].melody
    in_other_beats = replace(tune, onset_beats=tune.onset_beats * 1.4)
    align, bpm = method_for([tune, in_other_beats]), 60 * tune.onset_beats[8] / tune.onset_seconds[8]
    track = PitchTrack.of_melody(tune[:20])
    assert align.rank(Query(track, tempo_bpm=bpm * multiple), 1)[0].melody == 0
    assert align.rank(Query(track, tempo_bpm=bpm * multiple * 1.4), 1)[0].melody == 1


def test_typed_notes_need_no_lengths(large, tunes):
    names = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"]
    found = []
    for wanted, tune in enumerate(tunes.values()):
        typed = parse_notes(" ".join(f"{names[p % 12]}{p // 12 - 1}" for p in tune.melody.semitones[:14].astype(int)))
        found.append(large.rank(Query(PitchTrack.of_melody(typed), notes=typed), 1)[0].melody == wanted)
    assert np.mean(found) >= 0.95


@pytest.mark.parametrize("text", ["C4 E4 G4 C5", "C4 " * 40, "C4:0.02 D4:0.02 E4:0.02 C4:0.02 G4:60 A4"])
def test_a_collection_of_one_odd_melody_can_be_searched(text, tunes):
    hits = method_for([parse_notes(text)]).rank(Query(PitchTrack.of_melody(tunes["greensleeves"].melody[:16])), 10)
    assert all(hit.confidence < 0.5 for hit in hits)


runs = st.tuples(st.just(0) | st.floats(55, 67) | st.floats(1, 128), st.integers(1, 40) | st.integers(1, 400))


@settings(max_examples=150)
@given(st.lists(runs, min_size=1, max_size=80), st.sampled_from([7, 31.25, 100]), st.none() | st.floats(30, 300))
def test_any_pitch_track_gives_a_sound_ranking_or_a_refusal(small, runs, frames_per_second, tempo_bpm):
    pitches, lengths = zip(*runs, strict=True)
    query = Query(PitchTrack(np.repeat(np.float32(pitches), lengths), frames_per_second), tempo_bpm=tempo_bpm)
    try:
        hits = small.rank(query, 10)
    except Refusal:
        return
    confidences = [hit.confidence for hit in hits]
    assert confidences == sorted(confidences, reverse=True)
    assert len({hit.melody for hit in hits}) == len(hits) <= 10
    for hit in hits:
        assert 0 <= hit.confidence <= 1
        assert np.isfinite([hit.distance, hit.key_shift_semitones]).all()
        assert (np.diff(hit.song_seconds) > 0).all()
        assert (np.diff(hit.query_seconds) >= 0).all()


def test_a_few_allowed_songs_are_searched_in_full_among_many_lists(large, tunes, number):
    query = Query(notes=tunes["greensleeves"].melody[:20])
    allowed = np.arange(len(large.melodies)) % 200 == 199
    assert {hit.melody for hit in large.rank(query, 10, allowed)} == set(np.flatnonzero(allowed))
    allowed[number("greensleeves")] = True
    assert large.rank(query, 1, allowed)[0].melody == number("greensleeves")


def test_a_long_hum_goes_to_the_song_that_most_of_it_fits(tunes):
    wanted, opening = tunes["greensleeves"].melody, tunes["ode-to-joy"].melody
    first, rest = PitchTrack.of_melody(opening[:30]).semitones[:1000], PitchTrack.of_melody(wanted).semitones[:1100]
    breath = np.zeros(40, np.float32)
    track = PitchTrack(np.concatenate([first, breath, rest, breath, rest, breath, rest]), 100)
    best, other = method_for([opening, wanted, *(tunes[name].melody for name in NAMES[2:])]).rank(Query(track), 2)
    assert (best.melody, other.melody) == (1, 0)
    assert best.confidence > 0.8 > other.confidence
