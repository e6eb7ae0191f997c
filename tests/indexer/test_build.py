import os
import random
import shutil
from dataclasses import replace

import faiss
import numpy as np
import pytest
from faiss.contrib.inspect_tools import get_invlist

from humdex.formats import registry
from humdex.formats.midi.reader import MIDI
from humdex.indexer.build import build_index
from humdex.indexer.errors import IndexerError
from humdex.indexer.index import current_generation, open_index
from humdex.indexer.windows import soundcompass
from humdex.indexer.windows.registry import WINDOW_BUILDERS
from tests.formats.midi_bytes import line, midi, song, tune, write_files


@pytest.fixture
def songs(tmp_path):
    return write_files(tmp_path / "songs", {"bad.mid": b"?", **{f"{n}.mid": song(n) for n in range(5)}})


def stored_codes(index):
    """The list and the code of each window, by its id."""
    codes, packer, blocks = {}, index.get_CodePacker(), faiss.downcast_InvertedLists(index.invlists)
    for each in range(index.nlist):
        ids, packed = get_invlist(blocks, each)
        for place, window in enumerate(ids.tolist()):
            codes[window] = each, packer.unpack_1(packed.reshape(-1, packer.block_size), place).tobytes()
    return codes


def assert_same(one, other):
    assert list(one.songs) == list(other.songs)
    np.testing.assert_equal(vars(one.melodies.notes), vars(other.melodies.notes))
    np.testing.assert_equal(one.melodies.song, other.melodies.song)
    np.testing.assert_equal(one.melodies.first_note, other.melodies.first_note)
    np.testing.assert_equal(one.windows["soundcompass"].arrays, other.windows["soundcompass"].arrays)
    own, others = (stored_codes(each.windows["align"].vectors) for each in (one, other))
    assert own.keys() == others.keys()
    # A product is rounded differently in another batch, which now and then tips a value into the next code.
    assert np.mean([own[window] == others[window] for window in own]) > 0.99


def test_the_index_needs_no_midi_file(songs, tmp_path):
    build_index(songs, tmp_path / "índice")
    songs.rename(tmp_path / "gone")
    opened = open_index(tmp_path / "índice")
    assert [song.path for song in opened.songs] == [f"{n}.mid" for n in range(5)]
    assert opened.melodies[3].semitones.tolist() == tune(3)
    assert opened.windows["soundcompass"].vectors.metric_type == faiss.METRIC_L1


def test_nothing_is_read_or_written_when_nothing_changed(songs):
    build_index(songs, songs / "index")
    before = current_generation(songs / "index")
    summary = build_index(songs, songs / "index")
    assert (summary.files_read, summary.written, summary.other_files) == (0, False, {})
    assert current_generation(songs / "index") == before
    assert [file["path"] for file in summary.index.skipped] == ["bad.mid"]


def test_only_changes_are_read_and_old_files_go(songs, tmp_path):
    build_index(songs, tmp_path / "index")
    (songs / "0.mid").unlink()
    write_files(songs, {"1.mid": midi(line(tune(11, 50))), "new.mid": song(12)})
    summary = build_index(songs, tmp_path / "index")
    assert (summary.files_read, summary.files_removed, summary.index.songs) == (2, 1, 5)
    assert all(summary.index.generation in path.name for path in (tmp_path / "index").glob("*.npy"))


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no change time")
def test_a_replacement_with_the_same_size_and_date_is_noticed(songs, tmp_path):
    build_index(songs, tmp_path / "index")
    before = (songs / "1.mid").stat()
    (songs / "1.mid").write_bytes(song(99))
    os.utime(songs / "1.mid", ns=(before.st_atime_ns, before.st_mtime_ns))
    build_index(songs, tmp_path / "index")
    assert open_index(tmp_path / "index").melodies[1].semitones.tolist() == tune(99)


@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_changes_ends_as_a_fresh_build_would(songs, tmp_path, seed):
    rng = random.Random(seed)
    contents = [
        midi(line([60])),
        *(midi(line(tune(n, 10 + 15 * n))) for n in range(6)),
        *(midi([], line(tune(n)), line(tune(n + 1), channel=1)) for n in (7, 9)),
    ]
    for step in range(8):
        for name in rng.sample("abcdefgh", 4):
            path, action = songs / f"{name}.mid", rng.choice(["write", "write", "rename", "remove"])
            if action == "write":
                path.write_bytes(rng.choice(contents))
            elif action == "rename":
                rng.choice(sorted(songs.glob("*.mid"))).replace(path)
            else:
                path.unlink(missing_ok=True)
        with_part, *with_id = rng.sample("abcdefgh", 4)
        rows = ["path,part,id", f"{with_part}.mid,2:1,", *(f"{name}.mid,,{name}" for name in with_id)]
        (songs / "songs.csv").write_text("\n".join(rows))
        build_index(songs, tmp_path / "index", allow_removals=True)
        build_index(songs, tmp_path / f"fresh{step}")
        assert_same(open_index(tmp_path / "index"), open_index(tmp_path / f"fresh{step}"))


def test_only_new_melodies_are_cut(songs, tmp_path, monkeypatch):
    build_index(songs, tmp_path / "index")
    (songs / "0.mid").rename(songs / "renamed.mid")
    shutil.copy(songs / "3.mid", songs / "twice.mid")
    write_files(songs, {"1.mid": song(11), "2.mid": song(2), "songs.csv": b"path,id\n3.mid,a\ntwice.mid,b"})
    cut, cut_notes = soundcompass._cut, []

    def noting_cut(melodies, parameters):
        cut_notes.extend(melodies.notes.semitones.tolist())
        return cut(melodies, parameters)

    monkeypatch.setattr(soundcompass, "_cut", noting_cut)
    assert build_index(songs, tmp_path / "index").index.songs == 6
    assert cut_notes == tune(11)
    build_index(songs, tmp_path / "fresh")
    assert_same(open_index(tmp_path / "index"), open_index(tmp_path / "fresh"))


def test_a_new_reader_that_hears_a_file_differently_replaces_its_windows(songs, tmp_path, monkeypatch):
    build_index(songs, tmp_path / "index")

    def read_a_shorter_tune(*arguments):
        return [found._replace(melodies=[found.melodies[0][3:]]) for found in MIDI.read(*arguments)]

    monkeypatch.setattr(registry, "READERS", [replace(MIDI, revision="next", read=read_a_shorter_tune)])
    build_index(songs, tmp_path / "index")
    build_index(songs, tmp_path / "fresh")
    assert_same(open_index(tmp_path / "index"), open_index(tmp_path / "fresh"))


def test_options_are_remembered_until_given_again(songs, tmp_path):
    build_index(songs, tmp_path / "index", encoding="big5", compass_changes={"window_beats": 8})
    kept = build_index(songs, tmp_path / "index", compass_changes={"cell_beats": 1.0})
    assert (kept.files_read, kept.index.encoding) == (0, "cp950")
    assert open_index(tmp_path / "index").windows["soundcompass"].vectors.d == 8
    reset = build_index(songs, tmp_path / "index", encoding="auto")
    assert (reset.files_read, reset.index.encoding) == (6, None)
    with pytest.raises(IndexerError, match="slide"):
        build_index(songs, tmp_path / "index", compass_changes={"slide_beats": 0})


def test_a_new_reader_reads_every_file_again(songs, tmp_path, monkeypatch):
    build_index(songs, tmp_path / "index")
    monkeypatch.setattr(registry, "READERS", [replace(MIDI, revision="next")])
    assert build_index(songs, tmp_path / "index").files_read == 6


def test_a_new_window_builder_needs_no_midi_file(songs, tmp_path, monkeypatch):
    build_index(songs, tmp_path / "index")
    before = open_index(tmp_path / "index")
    monkeypatch.setitem(WINDOW_BUILDERS, "align", WINDOW_BUILDERS["align"]._replace(revision="next"))
    for stale in (tmp_path / "index").glob("*.align.*"):
        stale.rename(tmp_path / stale.name)
    assert_same(open_index(tmp_path / "index"), before)


def test_a_new_window_builder_is_picked_up_without_reading(songs, tmp_path, monkeypatch):
    build_index(songs, tmp_path / "index")
    monkeypatch.setitem(WINDOW_BUILDERS, "align", WINDOW_BUILDERS["align"]._replace(revision="next"))
    summary = build_index(songs, tmp_path / "index")
    assert (summary.files_read, summary.written) == (0, True)
