from dataclasses import replace

import numpy as np
import pytest

from humdex.errors.refusal import Refusal
from humdex.indexer.index import open_index
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.methods.registry import METHOD_NAMES
from humdex.search.query import Query

pytestmark = pytest.mark.parametrize("method", METHOD_NAMES)


@pytest.fixture(scope="module")
def index(demo_index):
    return open_index(demo_index)


@pytest.fixture(scope="module")
def engine(index):
    return Engine(index, QueryLimits())


@pytest.fixture(scope="module")
def query(tunes):
    notes = tunes["ode-to-joy"].melody[:20]
    return Query(notes=notes, tempo_bpm=float(60 * notes.onset_beats[-1] / notes.onset_seconds[-1]))


def paths(ranking):
    return [match.song.path for match in ranking.matches]


def test_notes_need_no_pitch_track_and_an_empty_query_is_refused(engine, query, method):
    assert paths(engine.rank(query, method))[0] == "ode-to-joy.mid"
    with pytest.raises(Refusal, match="needs a recording"):
        engine.rank(replace(query, notes=None), method)


@pytest.mark.parametrize("count", [0, 1, 4, 30])
def test_only_allowed_songs_are_ranked_and_they_fill_the_places(engine, index, query, method, count):
    every_path = np.array([song.path for song in index.songs])
    others = np.random.default_rng(count).permutation(every_path[every_path != "ode-to-joy.mid"])[:count]
    found = paths(engine.rank(query, method, 5, np.isin(every_path, others)))
    assert set(found) <= set(others)
    assert len(found) == min(count, 5)
    assert paths(engine.rank(query, method, 5, np.isin(every_path, [*others, "ode-to-joy.mid"])))[0] == "ode-to-joy.mid"


def test_allowing_every_song_changes_nothing(engine, index, query, method):
    free, allowed = (engine.rank(query, method, 10, mask) for mask in (None, np.ones(len(index.songs), bool)))
    assert [(m.song, m.hit.confidence) for m in free.matches] == [(m.song, m.hit.confidence) for m in allowed.matches]
