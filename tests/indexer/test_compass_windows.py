from collections import Counter

import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humdex.indexer.windows import compass_cells
from humdex.indexer.windows.compass_cells import all_vectors
from humdex.indexer.windows.soundcompass import CompassParameters, build_windows
from humdex.music.melody import Melody, MelodyTable
from humdex.music.typed_notes import parse_notes
from humdex.search.methods.soundcompass.nearest import nearest_windows, whole_index

ONE_BAR = CompassParameters(window_beats=4)


def melody_of(notes, start_beats=0.0):
    """From (pitch, beats sounding, beats of rest after it)."""
    pitches, sounding, rests = np.array(notes, np.float32).T
    onsets = start_beats + np.cumsum(sounding + rests) - sounding - rests
    return Melody(pitches, onsets / 2, sounding / 2, onsets, sounding)


def vectors_of(melody, parameters=ONE_BAR):
    return all_vectors(build_windows(MelodyTable.of_songs([[melody]]), parameters)).tolist()


def test_the_papers_worked_example():
    windows = build_windows(MelodyTable.of_songs([[parse_notes("E4 F4 G4 F4")]]), ONE_BAR)
    assert all_vectors(windows).tolist() == [[-1, -1, 0, 0, 2, 2, 0, 0]]
    assert windows.arrays["base_tone"].tolist() == [65]


def test_the_mean_as_base_tone():
    parameters = CompassParameters(window_beats=4, cell_beats=1, base_tone="mean")
    assert vectors_of(parse_notes("E4 F4 G4 F4"), parameters) == [[-1.25, -0.25, 1.75, -0.25]]


def test_a_tie_for_base_tone_goes_to_the_lower_pitch():
    assert vectors_of(parse_notes("G4:2 C4:2")) == [[7, 7, 7, 7, 0, 0, 0, 0]]


def test_a_rest_keeps_the_pitch_before_it():
    assert vectors_of(melody_of([(60, 0.5, 2), (62, 1.5, 0)])) == [[0, 0, 0, 0, 0, 2, 2, 2]]


def test_distance_is_city_block():
    windows = build_windows(MelodyTable.of_songs([[parse_notes("E4 F4 G4 F4")]]), ONE_BAR)
    assert nearest_windows(windows, np.zeros((1, 8), np.float32), 1, None)[1].item() == 6


def test_a_repeat_is_stored_once_in_a_song_but_again_in_another():
    twice = parse_notes("E4 F4 G4 F4 " * 2)
    assert build_windows(MelodyTable.of_songs([[twice], [twice]]), ONE_BAR).arrays["melody"].tolist() == [0, 1]


def test_a_rest_of_a_billion_beats_makes_no_windows():
    assert len(vectors_of(melody_of([(60, 1, 0), (64, 1, 1e9), (67, 1, 0)]), CompassParameters())) <= 5


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"slide_beats": 0}, "slide"),
        ({"slide_beats": 17}, "slide"),
        ({"cell_beats": 0.3}, "whole number"),
        ({"cell_beats": 0}, "whole number"),
        ({"cell_beats": float("nan")}, "whole number"),
        ({"base_tone": "median"}, "base tone"),
    ],
)
def test_parameters_that_make_no_grid_are_refused(changes, named):
    with pytest.raises(ValueError, match=named):
        CompassParameters(**changes)


def plain_window(melody, start, parameters):
    cells, pitch = [], int(melody.semitones[melody.onset_beats <= start][-1])
    for cell in range(parameters.cells):
        begins, sounding = start + cell * parameters.cell_beats, Counter()
        for semitones, onset, length in zip(melody.semitones, melody.onset_beats, melody.duration_beats, strict=True):
            sounding[int(semitones)] += max(min(begins + parameters.cell_beats, onset + length) - max(begins, onset), 0)
        if +sounding:
            pitch = max(sorted(sounding), key=sounding.get)
        cells.append(pitch)
    base = max(sorted(cells), key=cells.count)
    return tuple(cell - base for cell in cells)


eighths_of_a_beat = st.integers(1, 16).map(lambda count: count / 8)
melodies = st.builds(
    melody_of,
    st.lists(st.tuples(st.integers(58, 64), eighths_of_a_beat, st.sampled_from([0, 0.25, 1])), min_size=1, max_size=25),
    eighths_of_a_beat,
)


@given(st.lists(melodies, min_size=1, max_size=3), st.sampled_from([1, 3, 4, 8]), st.sampled_from([0.25, 0.5, 1, 2]))
def test_windows_agree_with_the_plain_definition(songs, slide_beats, cell_beats):
    parameters = CompassParameters(8, slide_beats, cell_beats)
    windows = build_windows(MelodyTable.of_songs([[song] for song in songs]), parameters)
    stored = list(zip(windows.arrays["melody"], map(tuple, all_vectors(windows).tolist()), strict=True))
    for (number, vector), start in zip(stored, windows.arrays["start_beats"], strict=True):
        assert vector == plain_window(songs[number], start, parameters)
    for number, song in enumerate(songs):
        first, end = song.onset_beats[0], song.onset_beats[-1] + song.duration_beats[-1]
        for start in (first, *np.arange(first, end - 8 + 0.01, slide_beats)):
            assert (number, plain_window(song, start, parameters)) in stored


def random_songs(rng, count):
    return [[melody_of([(pitch, 0.5, 0) for pitch in rng.integers(60, 63, 200)])] for _ in range(count)]


def test_overlapping_windows_store_each_cell_once():
    windows = build_windows(MelodyTable.of_songs(random_songs(np.random.default_rng(0), 1)), CompassParameters())
    assert (all_vectors(windows).shape, windows.arrays["cells"].nbytes) == ((22, 32), 200)


@pytest.mark.parametrize("base_tone", ["most-common", "mean"])
@pytest.mark.parametrize("allowed_share", [None, 0.5, 0.01])
def test_a_search_in_blocks_gives_what_one_flat_index_does(base_tone, allowed_share, monkeypatch):
    rng = np.random.default_rng(0)
    windows = build_windows(MelodyTable.of_songs(random_songs(rng, 140)), CompassParameters(4, 1, base_tone=base_tone))
    vectors = all_vectors(windows)
    is_allowed = None if allowed_share is None else rng.random(len(vectors)) < allowed_share
    rows = np.arange(len(vectors)) if is_allowed is None else np.flatnonzero(is_allowed)
    flat = faiss.IndexFlat(8, faiss.METRIC_L1)
    flat.add(vectors[rows])
    monkeypatch.setattr(compass_cells, "_BLOCK_CELLS", 8 * 1001)
    for wanted in (1, 20, 300, 2000, 2 * len(vectors)):
        query = rng.integers(-2, 3, (1, 8)).astype(np.float32)
        (distances,), (found,) = flat.search(query, min(wanted, len(rows)))
        for whole in (None, whole_index(windows)):
            nearest = nearest_windows(windows, query, wanted, is_allowed, whole)
            np.testing.assert_equal(nearest, (rows[found], distances))
