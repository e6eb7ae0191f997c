"""The whistling paper's sequences and distances, against plain versions of their definitions."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humdex.music.melody import MelodyTable
from humdex.music.typed_notes import parse_notes
from humdex.search.methods.whistle.edit_distance import EditDistance
from humdex.search.methods.whistle.ngram import NGrams
from humdex.search.methods.whistle.note_sequences import Bins, Sequences, normalise


def sequences_of(lists):
    values = np.array([value for values in lists for value in values], np.float32)
    return Sequences(values, np.cumsum([0, *map(len, lists)], dtype=np.int32))


@pytest.mark.parametrize(
    ("feature", "values"), [("frequency", [220, 440, 440, 329.6276]), ("duration", [500, 1000, 1000, 250])]
)
def test_the_four_normalisations(feature, values):
    table = MelodyTable.of_songs([[parse_notes("C6")], [parse_notes("A3 A4:2 A4:2 E4:0.5")], [parse_notes("C2 G2")]])
    values, logs = np.array(values), np.log(values)
    for normalisation, expected in {
        "min-max": (values - values.min()) / np.ptp(values),
        "log-average": logs / logs.mean(),
        "relative": np.diff(logs),
        "contour": [1, 0, -1],
    }.items():
        sequences = normalise(table.notes, table.first_note, feature, normalisation)
        assert sequences[1] == pytest.approx(expected, abs=1e-4)
        assert np.isfinite(sequences.values).all()


def test_both_ways_of_binning():
    values = np.arange(64, dtype=np.float32)
    assert Bins.over(values, "ten").of(np.array([-5, 0, 6.2, 6.4, 63, 99])).tolist() == [0, 0, 0, 1, 9, 9]
    assert Bins.over(values.repeat(2), "log").count == 6


def plain_edit_distance(query, song, cost, shift, free_ends=True):
    row = [0 if free_ends else shift * j for j in range(len(song) + 1)]
    for i, wanted in enumerate(query, 1):
        above, row = row, [i * shift]
        for j, value in enumerate(song, 1):
            row.append(min(above[j] + shift, row[j - 1] + shift, above[j - 1] + cost(wanted, value)))
    return min(row) if free_ends else row[-1]


@pytest.mark.parametrize("form", ["binned", "margin", "continuous"])
@pytest.mark.parametrize(("shift", "replacement"), [(1, 1), (5, 1), (2, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_edit_distance_follows_its_recurrence(form, shift, replacement, seed):
    random = np.random.default_rng(seed)
    # More songs than the kernel takes side by side, of every length from none.
    songs = sequences_of([random.integers(-7, 8, random.integers(30)) for _ in range(150)])
    query = random.uniform(-7, 7, 1 + 4 * seed).astype(np.float32)
    bins, spread = Bins.over(songs.values, "ten"), songs.values.std()
    bin_of = {value: bins.of(value) for value in (*songs.values, *query)}

    def cost(wanted, value):
        if form == "continuous":
            return replacement * abs(wanted - value) / spread
        differs = bin_of[wanted] != bin_of[value] if form == "binned" else abs(wanted - value) > 0.2 * abs(wanted)
        return replacement * differs

    matcher = EditDistance(form, shift, replacement, margin=0.2).matcher(songs)
    distances = matcher.distances(query)
    assert distances == pytest.approx([plain_edit_distance(query, songs[m], cost, shift) for m in range(150)], abs=1e-3)
    for melody, (start, end) in enumerate(matcher.places(query, np.arange(150))):
        passage = songs[melody][start:end]
        assert plain_edit_distance(query, passage, cost, shift, False) == pytest.approx(distances[melody], abs=1e-3)


few_symbols = st.lists(st.integers(0, 2), max_size=20)


@given(st.lists(few_symbols, min_size=1, max_size=5), few_symbols, st.integers(2, 9), st.sampled_from(["ten", "log"]))
def test_ngram_distance_is_the_clipped_difference_of_counts(songs, query, n, binning):
    songs, query = sequences_of(songs), np.array(query, np.float32)
    bins = Bins.over(songs.values, binning)

    def counts(values):
        symbols = bins.of(values).tolist()
        return Counter(tuple(symbols[start : start + n]) for start in range(len(symbols) - n + 1))

    expected = [(counts(query) - counts(songs[melody])).total() for melody in range(len(songs))]
    assert NGrams(n, binning).matcher(songs).distances(query).tolist() == expected
