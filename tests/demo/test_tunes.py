import numpy as np
import pytest

from humdex.client import Client
from humdex.demo.generated_hum import HUM_RATE_HZ, generate_hum
from humdex.indexer.index import open_index


def test_there_are_sixty_different_tunes_long_enough_to_hum(tunes):
    assert len({tuple(np.diff(tune.melody.semitones)) for tune in tunes.values()}) == len(tunes) >= 60
    assert [name for name, tune in tunes.items() if tune.melody.onset_seconds[-1] < 7] == []


def test_the_index_holds_every_tune_as_it_is_written(tunes, demo_index):
    index = open_index(demo_index)
    assert len(index.songs) == len(index.melodies) == len(tunes)
    for number, song in enumerate(index.songs):
        tune = tunes[song.path.removesuffix(".mid")]
        assert (song.title, song.artist) == (tune.title, tune.composer)
        assert index.melodies[number].semitones.tolist() == tune.melody.semitones.tolist()
        assert index.melodies[number].onset_seconds == pytest.approx(tune.melody.onset_seconds, abs=0.01)


def test_generated_hums_find_their_tunes(tunes, hum, server):
    with Client(server.address) as client:
        found = {name: client.search(hum(name, seed=seed)).matches[0].song.path for seed, name in enumerate(tunes)}
    assert len([name for name, path in found.items() if path != f"{name}.mid"]) <= 2, found


def test_a_hum_depends_only_on_its_seed(tunes):
    first, again, other = (generate_hum(tunes["ode-to-joy"].melody, seed=seed, seconds=4) for seed in (1, 1, 2))
    assert len(first) == 4 * HUM_RATE_HZ
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, atol=0.05)


def test_a_hum_to_a_metronome_keeps_its_tempo(tunes):
    beats = 48
    samples = generate_hum(tunes["twinkle-twinkle"].melody, tempo_bpm=200, seconds=None, lead_seconds=1)
    loud_seconds = np.flatnonzero(abs(samples) > 0.05) / HUM_RATE_HZ
    assert (loud_seconds[0], loud_seconds[-1]) == pytest.approx((1, 1 + beats * 60 / 200), abs=0.12)
