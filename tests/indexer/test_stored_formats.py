"""An index that any release wrote must open whole, answer, and take updates."""

import shutil

import pytest

from humdex.api.searcher import Searcher
from humdex.indexer.build import build_index
from humdex.indexer.index import open_index
from humdex.indexer.inspection.description import describe_index
from humdex.indexer.store.catalogue import Song
from humdex.indexer.store.generation import FORMAT_VERSION
from humdex.indexer.windows.registry import WINDOW_BUILDERS
from humdex.v1.search_pb2 import ListSongsRequest, SearchRequest
from tests.formats.midi_bytes import line, midi
from tests.indexer.make_format_fixture import FIXTURES, TUNES, write_collection

every_format = pytest.mark.parametrize("version", [str(version + 1) for version in range(FORMAT_VERSION)])


@every_format
@pytest.mark.parametrize("windows_are_stale", [False, True])
def test_it_opens_whole_and_answers(version, windows_are_stale, monkeypatch):
    for name in WINDOW_BUILDERS if windows_are_stale else ():
        monkeypatch.setitem(WINDOW_BUILDERS, name, WINDOW_BUILDERS[name]._replace(revision="next"))
    index = open_index(FIXTURES / version)
    assert index.songs[1] == Song("ode.mid", "Ode to Joy", "Beethoven", "https://example.org/ode", "9", ("same.mid",))
    assert describe_index(FIXTURES / version).skipped == [{"path": "empty.mid", "cause": "the file is empty"}]
    searcher = Searcher(index)
    assert [song.path for song in searcher.list_songs(ListSongsRequest(filter="beethoven joy")).songs] == ["ode.mid"]
    assert searcher.list_songs(ListSongsRequest(folders=["folk"])).total == 1
    assert searcher.list_songs(ListSongsRequest(filter="little star")).total == (version != "1")
    recordings = [Song("z.mp3", "A hum", is_recording=True)] if int(version) >= 3 else []
    assert index.songs[3:] == recordings and index.is_recording.tolist() == [False] * 3 + [True] * len(recordings)
    assert [index.contours[number] for number in range(3)] == [b""] * 3
    for number, (path, keys) in enumerate(sorted(TUNES.items())):
        assert index.melodies[number].semitones.tolist() == [key for key in keys if key]
        for method in WINDOW_BUILDERS:
            request = SearchRequest(midi_file=midi(line(keys[:20])), tempo_bpm=120, method=method)
            assert searcher.search(request).matches[0].song.path == path


@every_format
def test_it_takes_an_update_and_keeps_its_options(version, tmp_path):
    updated = build_index(write_collection(tmp_path / "songs"), shutil.copytree(FIXTURES / version, tmp_path / "index"))
    assert (updated.index.songs, updated.index.encoding, updated.warnings) == (3, "cp950", [])
    assert updated.index.soundcompass["window_beats"] == 12
    assert Searcher(open_index(tmp_path / "index")).list_songs(ListSongsRequest(filter="little star")).total == 1
