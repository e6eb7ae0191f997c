from itertools import islice

import numpy as np
import pytest

from bench.speed.synthetic import LONGEST_SHARED_RUN, synthetic_files
from humdex.formats.parts.melody_choice import melodies_of
from humdex.music.melody import MelodyTable


@pytest.fixture(scope="module")
def real(tunes):
    return [tune.melody for tune in tunes.values()]


def files(real, seed, count):
    return list(islice(synthetic_files(MelodyTable.of_songs([[melody] for melody in real]), seed), count))


@pytest.fixture(scope="module")
def synthetic(real):
    return [melodies_of(data)[0] for data in files(real, 0, 300)]


def steps(melody):
    """Each interval, and the logarithm of each length over the one before."""
    return np.diff(melody.semitones)[1:], np.diff(np.log2(np.diff(melody.onset_seconds))).round(1)


def test_the_seed_decides_the_files(real):
    assert files(real, 1, 3) == files(real, 1, 5)[:3] != files(real, 2, 3)


@pytest.mark.parametrize("feature", [0, 1], ids=["intervals", "rhythm"])
def test_the_statistics_are_the_real_ones(real, synthetic, feature):
    def shares(melodies):
        values = np.concatenate([steps(melody)[feature] for melody in melodies])
        return np.histogram(values, np.arange(-12.25, 12.5, 0.5))[0] / len(values)

    assert abs(shares(real) - shares(synthetic)).sum() / 2 < 0.06


def test_no_real_passage_is_repeated(real, synthetic):
    def passages(melodies):
        found = set()
        for melody in melodies:
            pairs = list(zip(*steps(melody), strict=True))
            length = LONGEST_SHARED_RUN
            found |= {tuple(pairs[start : start + length]) for start in range(len(pairs) - length + 1)}
        return found

    assert len(passages(synthetic)) > 1000
    assert not passages(real) & passages(synthetic)
