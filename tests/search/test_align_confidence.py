"""Confidence stays a probability however few songs there are."""

import numpy as np
import pytest

from bench.training.singer import sing
from humdex.indexer.windows.align.codes import build_windows
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.align import Align
from humdex.search.query import Query


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_among_a_few_songs_the_hummed_one_is_confident_and_no_other(tunes, count):
    rng, melodies = np.random.default_rng(count), [tune.melody for tune in tunes.values()]
    table = MelodyTable.of_songs([[melody] for melody in melodies])
    align, present, absent = Align(table, build_windows(table)), [], []
    for number, melody in enumerate(melodies):
        sung = sing(rng, melody[:18])
        query = Query(PitchTrack((sung.semitones + 55) * sung.voiced, 50))
        others = rng.permutation(np.delete(np.arange(len(melodies)), number))
        for confidences, songs in ((present, [number, *others[: count - 1]]), (absent, others[:count])):
            hits = align.rank(query, 1, np.isin(np.arange(len(melodies)), songs))
            confidences.append(hits[0].confidence if hits else 0)
    assert np.mean(np.array(present) >= 0.8) >= 0.7
    assert np.mean(np.array(absent) >= 0.8) <= 0.05
