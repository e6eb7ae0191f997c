import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humdex.audio.mix.contour import CONTOUR_FRAME, PITCH_STEPS, SURENESS_STEPS
from humdex.audio.mix.salience import Salience
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.demo.generated_hum import wav_bytes
from humdex.indexer.index import open_index
from humdex.library import Library, build_index
from humdex.music.melody import Melody
from humdex.search.methods.align import Align, recordings, warping
from humdex.search.methods.align.played import search as played
from tests.mixes import in_harmony, over_bass, sung_with_band

RECORDED = ("ode-to-joy", "greensleeves", "amazing-grace", "auld-lang-syne", "scarborough-fair", "frere-jacques")
INTRO_SECONDS = 5


def wav(samples):
    return wav_bytes(samples, SAMPLE_RATE_HZ)


@pytest.fixture(scope="module")
def recorded(tunes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded") / "songs"
    folder.mkdir()
    for seed, name in enumerate(RECORDED):
        (folder / f"{name}.wav").write_bytes(wav(sung_with_band(tunes[name].melody, 16, seed, INTRO_SECONDS)))
    rows = [f"{name}.wav,{number % 2}\n" for number, name in enumerate(RECORDED)]
    (folder / "songs.csv").write_text("".join(["path,shelf\n", *rows]))
    return folder


@pytest.fixture(scope="module")
def library(recorded):
    build_index(recorded, recorded.with_name("index"))
    with Library(recorded.with_name("index")) as opened:
        yield opened


@pytest.fixture(scope="module")
def side_by_side(demo_songs, recorded, hum, tmp_path_factory):
    """The demo, with hums of three of its songs, and a recording in place of a fourth."""
    folder = shutil.copytree(demo_songs, tmp_path_factory.mktemp("mixed") / "songs")
    for name in RECORDED[:3]:
        for seed in (1, 2):
            shutil.copy(hum(name, seed=seed), folder / f"hum {seed} {name}.wav")
    (folder / f"{RECORDED[3]}.mid").unlink()
    shutil.copy(recorded / f"{RECORDED[3]}.wav", folder)
    build_index(folder, folder.with_name("index"))
    with Library(folder.with_name("index")) as opened:
        yield opened


@pytest.mark.parametrize("name", RECORDED[:4])
def test_a_hum_finds_its_recording_and_the_place(library, hum, name):
    best = library.search(hum(name, seed=11)).matches[0]
    assert (best.song.path, best.song.is_recording) == (f"{name}.wav", True)
    assert best.confidence > 0.8
    assert best.start_seconds == pytest.approx(INTRO_SECONDS, abs=1.5)


def test_a_tune_that_was_not_recorded_is_not_found(library, hum, tunes):
    confidences = np.array([library.search(hum(name)).matches[0].confidence for name in tunes if name not in RECORDED])
    assert np.mean(confidences >= 0.8) <= 0.05 and np.median(confidences) < 0.1


def test_a_clip_of_a_recording_finds_it(library, tunes):
    whole = sung_with_band(tunes[RECORDED[1]].melody, 16, 1, INTRO_SECONDS)
    best = library.search(wav(whole[9 * SAMPLE_RATE_HZ : 19 * SAMPLE_RATE_HZ])).matches[0]
    assert best.song.path == f"{RECORDED[1]}.wav" and best.confidence > 0.8
    assert best.start_seconds == pytest.approx(9, abs=1)


def test_a_filter_holds_for_the_scan_of_contours(library, hum):
    found = library.search(hum(RECORDED[0]), where={"shelf": "1"})
    assert {match.song.path for match in found.matches} == {f"{name}.wav" for name in RECORDED[1::2]}


def test_too_many_recordings_to_scan_are_still_searched(library, hum, monkeypatch):
    monkeypatch.setattr(recordings, "_MOST_SCANNED_FRAMES", 1000)
    assert library.search(hum(RECORDED[2], seed=11), limit=20).matches[0].song.path == f"{RECORDED[2]}.wav"


@pytest.mark.parametrize("seed", [1, 3], ids=["the indexed hum", "another hum"])
@pytest.mark.parametrize("name", RECORDED[:3])
def test_hums_beside_the_songs_take_nothing_from_them(side_by_side, hum, name, seed):
    best = side_by_side.search(hum(name, seed=seed)).matches[0]
    assert best.song.path == f"{name}.mid" and best.confidence > 0.8


def test_a_recording_is_found_among_written_songs(side_by_side, hum):
    best = side_by_side.search(hum(RECORDED[3], seed=11), tempo_bpm=97).matches[0]
    assert best.song.path == f"{RECORDED[3]}.wav" and best.confidence > 0.8


@pytest.mark.parametrize("arranged", [over_bass, in_harmony, sung_with_band])
@pytest.mark.parametrize("name", ["scarborough-fair", "frere-jacques"])
def test_a_query_may_have_several_voices(side_by_side, tunes, name, arranged):
    best = side_by_side.search(wav(arranged(tunes[name].melody))).matches[0]
    assert best.song.path == f"{name}.mid" and best.confidence > 0.8


def plain_best_ends(hum, recorded):
    margin, keys, miss = warping._MARGIN_FRAMES, warping._KEYS, int(warping._FRAME_SCORES[0, 0, 0])
    scores = np.pad(
        warping._FRAME_SCORES[recorded["sureness"], recorded["pitch"]], ((margin, margin), (0, 0)), constant_values=miss
    )

    def scored(step):
        return np.roll(scores, -step, axis=1) * (step >= 0)

    def later(row, frames):
        return np.vstack([np.full((frames, keys), -np.inf), row[:-frames]])

    before, last = np.zeros((2, *scores.shape))
    for at in range(1, len(hum)):
        uneven = np.maximum(later(last, 2), later(before, 1) + scored(hum[at - 1])) - warping._UNEVEN_STEP
        before, last = last, np.maximum(later(last, 1), uneven) + scored(hum[at])
        if at % warping._FRAMES_BETWEEN_KEY_CHANGES == 0:
            last = np.maximum(last, np.maximum(np.roll(last, 1, 1), np.roll(last, -1, 1)) - warping._KEY_CHANGE)
    ends = np.maximum(last.max(axis=1), len(hum) * miss)[margin:]
    return [*ends[: len(recorded) - 1], ends[len(recorded) - 1 :].max()]


@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.integers(2, 60) | st.just(warping.MOST_HUM_FRAMES),
    st.integers(1, 700),
    st.sampled_from([1, 2, -2]),
)
def test_warping_agrees_with_a_plain_version(seed, hum_frames, frames, stride):
    rng, recorded = np.random.default_rng(seed), np.zeros(frames, CONTOUR_FRAME)
    recorded["pitch"], recorded["sureness"] = (
        rng.integers(PITCH_STEPS, size=frames),
        rng.integers(SURENESS_STEPS, size=frames),
    )
    hum = rng.integers(-1, warping._KEYS, hum_frames)
    assert warping.best_ends(hum, recorded, stride).tolist() == plain_best_ends(hum, recorded[::stride])


def salience_of_tune(tune, tune_chances):
    """Among five wrong pitches a note. It starts late, a tenth higher and a little slower."""
    seconds = np.arange(300) / 25 / 1.1 + tune.onset_seconds[5]
    note = tune.onset_seconds.searchsorted(seconds + 1e-4) - 1
    rng = np.random.default_rng(0)
    apart = np.array([rng.permutation([-5, -3, -2, 2, 3, 5]) for _ in tune.semitones]) * (np.arange(6) > 0)
    pitches, own = (tune.semitones[:, None] + 16 + apart)[note], np.resize(tune_chances, len(tune))[note]
    chances = np.column_stack([own, 0.9 - own, np.full((300, 4), 0.02)])
    onsets = np.tile(np.diff(note, prepend=0)[:, None] > 0, 6) * 0.9
    columns = (pitches, chances, onsets, np.full(300, 0.02), np.zeros(300), pitches[:, 0], chances[:, 0])
    return Salience._make(column.astype(np.float32) for column in columns)


@pytest.mark.parametrize(
    ("may_be_buried", "own_chances", "searches"), [(False, 0.1, 1), (True, 0.8, 1), (True, 0.1, 2)]
)
def test_only_a_buried_tune_gets_the_thorough_search(
    demo_index, tunes, monkeypatch, may_be_buried, own_chances, searches
):
    index, drawn, lines_of = open_index(demo_index), [], played.lines_of
    monkeypatch.setattr(played, "lines_of", lambda salience, count: drawn.append(count) or lines_of(salience, count))
    salience = salience_of_tune(tunes["greensleeves"].melody, own_chances)
    played.hits_of(salience, Align(index.melodies, index.windows["align"]).shortlist, 2, may_be_buried=may_be_buried)
    assert drawn == [played._QUICK.lines, played._THOROUGH.lines][:searches]


def test_a_played_tune_is_found_though_every_third_note_is_outshone(demo_index, tunes):
    index, salience = open_index(demo_index), salience_of_tune(tunes["greensleeves"].melody, [0.3, 0.8, 0.8])
    shortlist = Align(index.melodies, index.windows["align"]).shortlist
    best, second = played.hits_of(salience, shortlist, 2, may_be_buried=False)
    assert index.songs[int(index.melodies.song[best.melody])].path == "greensleeves.mid"
    assert (best.key_shift_semitones, best.confidence > 0.8, second.confidence < 0.1) == (16, True, True)
    assert np.diff(best.query_seconds) / np.diff(best.song_seconds) == pytest.approx(1.1, abs=0.05)


def test_a_mix_of_an_absent_tune_is_not_found(side_by_side):
    rng, onsets = np.random.default_rng(0), np.arange(0, 12, 0.4, dtype=np.float32)
    for _ in range(4):
        pitches = rng.choice([62, 64, 66, 67, 69, 71, 73, 74], len(onsets)).astype(np.float32)
        made_up = Melody(pitches, onsets, 0 * onsets + 0.4, onsets, onsets)
        assert side_by_side.search(wav(in_harmony(made_up))).matches[0].confidence < 0.5


@pytest.mark.parametrize("versions", [1, 13, 40])
def test_versions_of_a_played_tune_are_no_rivals(versions):
    fits = np.concatenate([np.full(versions, 400.0), np.full(30, 150.0)])
    assert played._confidences(fits, 400)[:versions].min() > 0.99
