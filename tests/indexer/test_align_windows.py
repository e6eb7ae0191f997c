"""Where `align` cuts melodies, their cells, and their codes."""

from dataclasses import replace

import numpy as np
import pytest

from bench.training.tunes import random_tune
from humdex.indexer.windows.align.cells import CELLS, TAIL, Line
from humdex.indexer.windows.align.codes import add_windows, build_windows, empty_index, song_vectors, windows_of
from humdex.indexer.windows.align.cutting import cut_windows
from humdex.indexer.windows.align.phrasing import sung_line
from humdex.music.melody import MelodyTable
from humdex.music.typed_notes import parse_notes


def cut(*melodies):
    table = MelodyTable.of_songs([[melody] for melody in melodies])
    return table, cut_windows(sung_line(table), table.first_note)


@pytest.mark.parametrize("seed", range(5))
def test_cells_are_the_mean_pitch_of_equal_spans_less_the_base_tone_and_count_each_onset_once(seed):
    rng = np.random.default_rng(seed)
    edges = np.append(0, np.cumsum(rng.uniform(0.05, 1, 30)))
    line = Line(edges, rng.integers(50, 80, 30).astype("f"), rng.random(30, "f"), rng.random((30, 2), "f"))
    start, end = rng.uniform(0, 3), rng.uniform(4, edges[-1])
    end_of_tail = start + (end - start) * (1 + TAIL)

    moments = start + (np.arange(CELLS * 2000) + 0.5) / (CELLS * 2000) * (end_of_tail - start)
    step = np.minimum(np.searchsorted(edges, moments) - 1, 29)
    pitch, phrasing = (values[step].reshape(CELLS, -1).mean(axis=1) for values in line[1:3])

    (cells,) = line.cells(np.array([start]), np.array([end]))
    assert cells[:2] == pytest.approx(np.array([(pitch - pitch.mean()) / 3, phrasing]), abs=0.01)
    inside = (start < edges[:-1]) & (edges[:-1] < end_of_tail)
    assert cells[2:].sum(axis=1) == pytest.approx(line.onsets[inside].sum(axis=0), abs=1e-3)


def test_windows_stay_inside_their_melody_and_a_repeat_adds_few(tunes):
    verse = "C4 D4 E4 G4 E4 D4 C4:3 A3 C4 D4 F4 E4 B3 C4:3 "
    others = [parse_notes("C4 E4 G4 C5"), parse_notes("C4 " * 40), *(tune.melody for tune in tunes.values())]
    table, (melody, first, last) = cut(parse_notes(verse * 3), parse_notes(verse * 20), *others)
    assert ((table.first_note[melody] <= first) & (first < last) & (last < table.first_note[melody + 1])).all()
    counts = np.bincount(melody, minlength=len(table))
    assert counts.all()
    assert counts[1] < 2 * counts[0]


def test_windows_start_after_a_long_note_and_end_on_one():
    _, (_, first, last) = cut(parse_notes("C4 D4 E4:3 G4 F4 E4 D4 E4 F4 G4 A4:3 G4 E4 D4 E4 D4 C4"))
    assert (3, 10) in zip(first, last, strict=True)


@pytest.mark.parametrize("seed", range(5))
def test_most_windows_are_cut_alike_in_another_key_tempo_and_place(seed):
    rng = np.random.default_rng(seed)
    tune = random_tune(rng, 80)
    moved = replace(tune, semitones=tune.semitones + 7, onset_seconds=tune.onset_seconds * 1.25)
    table, (melody, first, last) = cut(tune, random_tune(rng, 50), moved)
    spans = np.column_stack([first, last]) - table.first_note[melody, None]
    own, other = (set(map(tuple, spans[melody == number])) for number in (0, 2))
    assert len(own & other) >= 0.6 * len(own)


def test_each_window_is_found_by_its_own_vector(tunes):
    table, windows = cut(*(tune.melody for tune in tunes.values()))
    codes = build_windows(table).vectors
    codes.nprobe = 4
    _, ids = codes.search(song_vectors(windows, sung_line(table)), 5)
    found = windows_of(ids, table.first_note)
    assert ((found.first == windows.first[:, None]) & (found.last == windows.last[:, None])).any(axis=1).mean() > 0.99


def test_many_updates_lose_and_spoil_no_window():
    """A list is added to at hundreds of lengths, and so also where one of its blocks ends."""
    rng = np.random.default_rng(0)
    table = MelodyTable.of_songs([[random_tune(rng, 60)] for _ in range(700)])
    grown, whole = empty_index(32), add_windows(empty_index(32), table, np.arange(len(table)))
    for number in range(len(table)):
        add_windows(grown, table, np.array([number]))
    vectors = song_vectors(cut_windows(sung_line(table), table.first_note).of(slice(None, None, 50)), sung_line(table))
    assert grown.ntotal == whole.ntotal
    assert (grown.search(vectors, 1)[1] == whole.search(vectors, 1)[1]).mean() > 0.99
