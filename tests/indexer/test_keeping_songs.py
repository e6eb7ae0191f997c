"""An update never throws songs away unasked."""

import errno
import os
import shutil
from dataclasses import replace

import pytest

from humdex.formats import registry
from humdex.formats.midi.reader import MIDI
from humdex.indexer.build import build_index
from humdex.indexer.errors import IndexerError, LargeRemoval
from humdex.indexer.index import open_index
from humdex.indexer.inspection.description import describe_index
from tests.formats.midi_bytes import song, tune, write_files
from tests.formats.score_files import SONG, mxl
from tests.indexer.make_format_fixture import FIXTURES, write_collection
from tests.indexer.test_index_safety import contents
from tests.indexer.test_sources import zipped

LISTED = ["nas/deep/a.mid", "nas/b.mid", "pack.zip/c.mid", *(f"main/{n}.mid" for n in range(17))]
SONG_LIST = ("path,id,title\n" + "".join(f"{path},{n},Title {n}\n" for n, path in enumerate(LISTED))).encode()
FILES = {
    "nas/deep/a.mid": song(20),
    "nas/b.mid": song(21),
    "pack.zip": zipped({"c.mid": song(22)}),
    "songs.csv": SONG_LIST,
    **{f"main/{n}.mid": song(n) for n in range(17)},
}


@pytest.fixture
def songs(tmp_path):
    return write_files(tmp_path / "songs", FILES)


@pytest.fixture
def index(songs, tmp_path):
    build_index(songs, tmp_path / "index")
    return tmp_path / "index"


def held(index):
    opened = open_index(index)
    return {opened.songs[song]: opened.melodies[m].semitones.tolist() for m, song in enumerate(opened.melodies.song)}


def unmount(folder, left=()):
    shutil.rmtree(folder)
    folder.mkdir()
    write_files(folder, dict.fromkeys(left, b""))


def dangle(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    path.symlink_to("nowhere")


def deny(monkeypatch, target, path):
    """Permissions do not stop root, so the system's refusal is staged."""
    real = os.scandir if target == "os.scandir" else open

    def refusing(name, *arguments, **options):
        if str(name) == str(path):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(name, *arguments, **options)

    os.utime(path, (1, 1))
    monkeypatch.setattr(target, refusing)


MISHAPS = {
    "empty mount point": lambda songs, _: unmount(songs / "nas"),
    "mount point with a marker": lambda songs, _: unmount(songs / "nas", [".not-mounted"]),
    "dangling folder link": lambda songs, _: dangle(songs / "nas"),
    "dangling file link": lambda songs, _: dangle(songs / "nas/b.mid"),
    "unreadable folder": lambda songs, patch: deny(patch, "os.scandir", songs / "nas"),
    "unreadable file": lambda songs, patch: deny(patch, "builtins.open", songs / "nas/b.mid"),
    "half a zip": lambda songs, _: write_files(songs, {"pack.zip": FILES["pack.zip"][:150]}),
    "half a file": lambda songs, _: write_files(songs, {"nas/b.mid": song(21)[:200]}),
    "half a file, then zeros": lambda songs, _: write_files(songs, {"nas/b.mid": song(21)[:200] + bytes(200)}),
    "emptied file": lambda songs, _: write_files(songs, {"nas/b.mid": b""}),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_songs_out_of_reach_are_kept_whole_until_they_are_back(songs, index, mishap, monkeypatch):
    before = held(index)
    MISHAPS[mishap](songs, monkeypatch)
    for revision in (MIDI.revision, "next", "next"):
        monkeypatch.setattr(registry, "READERS", [replace(MIDI, revision=revision)])
        summary = build_index(songs, index)
        assert held(index) == before
        assert len(summary.warnings) == 1 and "Kept" in summary.warnings[0]
    assert not summary.written
    monkeypatch.undo()
    shutil.rmtree(songs)
    summary = build_index(write_files(songs, {**FILES, "nas/b.mid": song(30)}), index)
    assert (summary.warnings, summary.index.skipped, summary.index.songs) == ([], [], 20)
    assert tune(30) in held(index).values()


def test_an_index_of_the_first_release_keeps_its_songs_too(tmp_path):
    index, songs = shutil.copytree(FIXTURES / "1", tmp_path / "index"), write_collection(tmp_path / "songs")
    before = held(index)
    unmount(songs / "folk")
    write_files(songs, {"ode.mid": b"", "songs.csv": b""})
    build_index(songs, index)
    assert held(index) == before


def test_a_damaged_window_file_costs_no_kept_song(songs, index):
    before = held(index)
    unmount(songs / "nas")
    next(index.glob("*.align.vectors.faiss")).write_bytes(b"")
    build_index(songs, index)
    assert held(index) == before


def test_deleting_what_is_in_the_way_drops_its_songs(songs, index):
    unmount(songs / "nas")
    assert build_index(songs, index, allow_removals=True).index.songs == 20
    (songs / "nas").rmdir()
    assert build_index(songs, index).index.songs == 18


@pytest.mark.parametrize("names", [["other.mid"], [f"main/{n}.mid" for n in range(17)]], ids=["other", "namesakes"])
def test_another_folder_changes_nothing_unless_allowed(index, tmp_path, names):
    before = contents(index)
    other = write_files(tmp_path / "other", {name: song(50 + n) for n, name in enumerate(names)})
    with pytest.raises(LargeRemoval, match=r"20 of the index's 20 songs \(main/0.mid; .*--allow-removals"):
        build_index(other, index)
    assert contents(index) == before
    assert build_index(other, index, allow_removals=True).index.songs == len(names)


def test_a_few_removals_moves_and_edits_need_nothing(songs, index, tmp_path):
    write_files(songs, {f"main/{n}.mid": song(50 + n) for n in range(17)})
    assert build_index(songs, index).index.songs == 20
    for n in range(5):
        (songs / f"main/{n}.mid").unlink()
    (songs / "main").rename(songs / "renamed")
    (songs / "nas/deep/a.mid").rename(songs / "a.mid")
    summary = build_index(songs.rename(tmp_path / "moved"), index)
    assert (summary.index.songs, summary.index.files) == (15, 15)
    assert not any("Kept" in warning for warning in summary.warnings)


def test_songs_in_a_hidden_folder_are_not_taken_for_missing(tmp_path):
    for seed in (1, 2):
        summary = build_index(write_files(tmp_path / "songs", {"a/.b/c.mid": song(seed)}), tmp_path / "index")
        assert (summary.warnings, list(held(tmp_path / "index").values())) == ([], [tune(seed)])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (dangle, "Cannot read .*songs.csv"),
        (lambda file: file.write_bytes(b""), "20 songs would lose their details"),
        (lambda file: file.write_bytes(SONG_LIST[:200]), "would lose their details"),
        (lambda file: file.unlink(), "20 songs would lose their details"),
    ],
)
def test_a_spoilt_song_list_loses_no_details(songs, index, spoil, cause):
    before = contents(index)
    spoil(songs / "songs.csv")
    with pytest.raises(IndexerError, match=cause):
        build_index(songs, index)
    assert contents(index) == before


@pytest.mark.parametrize("fault", [EOFError("Ran out of input"), MemoryError(), OSError(5, "cache"), ValueError()])
def test_a_fault_in_humdex_fails_the_run_and_is_not_blamed_on_a_song(songs, index, fault, monkeypatch):
    def read(data, *options):
        if data != song(40):
            raise fault
        return MIDI.read(data, *options)

    before = held(index)
    write_files(songs, {"fine.mid": song(40), "new.mid": song(41)})
    monkeypatch.setattr(registry, "READERS", [replace(MIDI, read=read, revision="next")])
    with pytest.raises(IndexerError, match=f"fault in humdex.*main/0.mid: {type(fault).__name__}"):
        build_index(songs, index)
    assert before.items() < held(index).items()
    assert describe_index(index).skipped == []
    monkeypatch.setattr(registry, "READERS", [replace(MIDI, revision="next")])
    assert build_index(songs, index).index.songs == 22


SHORT_LIST = b"path,id,title,language\na.mid,1,Alpha,de\nb.mid,2,Bravo,en\nc.mid,3,Charlie,fr\n"


def with_short_list(tmp_path, changed):
    files = {"a.mid": song(1), "b.mid": song(2), "c.mid": song(3), "songs.csv": SHORT_LIST}
    build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
    return write_files(tmp_path / "songs", {"songs.csv": changed}), tmp_path / "index"


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (b"", "3 songs would lose their details"),
        (SHORT_LIST[:13], "3 songs would lose their details"),
        *((SHORT_LIST[:end], "ends in the middle of a row") for end in (43, 47, 51, 55, 60)),
        (b"path,id,title\na.mid,1,Alpha\nb.mid,2,Bravo\nc.mid,3,Charlie\n", 'lose their "language"'),
        (b"path,id,title,language\na.mid,,Alpha,de\nb.mid,,Bravo,en\nc.mid,,Charlie,fr\n", 'lose their "id"'),
    ],
)
def test_a_short_song_list_is_guarded_too(tmp_path, changed, cause):
    songs, index = with_short_list(tmp_path, changed)
    with pytest.raises(LargeRemoval, match=cause):
        build_index(songs, index)
    assert build_index(songs, index, allow_removals=True).written


@pytest.mark.parametrize("changed", [SHORT_LIST[:57], SHORT_LIST[:56], SHORT_LIST.replace(b"Bravo", b"")])
def test_deleting_a_row_or_a_cell_needs_nothing(tmp_path, changed):
    assert build_index(*with_short_list(tmp_path, changed)).written


def test_the_summary_counts_songs_but_not_moves_or_edits(songs, index):
    (songs / "main/0.mid").unlink()
    (songs / "main/1.mid").rename(songs / "moved.mid")
    summary = build_index(write_files(songs, {"main/2.mid": song(50), "x.mid": song(51), "y.mid": song(52)}), index)
    assert (summary.songs_added, summary.songs_removed) == (2, 1)


BARS = ["GABc dedB|dedB c2A2", "DFAF GBdB|AFDF E2CE", "EBBA B2EB|B2AB dBAG", "gfed cBAG|ABcd e2fg"]
TUNES = [f"X:{n}\nT:Reel {n}\nK:G\n|:{bars}:|\n{bars}|\n\n".encode() for n, bars in enumerate(BARS, start=1)]
BOOK = b"".join(TUNES)


@pytest.mark.parametrize(
    ("name", "whole", "ends"),
    [
        ("book.abc", BOOK, [0, 4, 30, *range(len(TUNES[0]) + 2, 2 * len(TUNES[0]) - 3, 3), len(BOOK) - 9]),
        ("song.musicxml", SONG, [0, 30, len(SONG) // 2, len(SONG) - 9]),
        ("song.xml", SONG, [0, 30, len(SONG) // 2, len(SONG) - 9]),
        ("song.mxl", mxl(SONG), [0, 200]),
    ],
    ids=["abc", "musicxml", "xml", "mxl"],
)
def test_a_half_copied_book_or_score_is_kept(tmp_path, name, whole, ends):
    songs, index = write_files(tmp_path / "songs", {name: whole, "a.mid": song(1)}), tmp_path / "index"
    build_index(songs, index)
    before = held(index)
    for data in [*(whole[:end] for end in ends), whole[: len(whole) * 3 // 8].ljust(len(whole), b"\0")]:
        summary = build_index(write_files(songs, {name: data}), index)
        assert held(index) == before, data
        assert "Kept" in summary.warnings[0]


@pytest.mark.parametrize(
    ("book", "count"),
    [
        (b"".join(TUNES[:2]), 2),
        (b"".join(TUNES[:3]).rstrip(), 3),
        (b"".join(TUNES[:2] + TUNES[3:]), 3),
        (TUNES[2].rstrip(), 1),
        (b"".join(TUNES[:3]).replace(b"dBAG", b"dBAF"), 3),
        (BOOK[:-12] + b"|\n", 4),
        (BOOK + b"X:5\nK:C\nCDEF GABc", 5),
    ],
)
def test_deleting_or_editing_tunes_needs_nothing(tmp_path, book, count):
    for data in (BOOK, book):
        summary = build_index(write_files(tmp_path / "songs", {"book.abc": data, "a.mid": song(1)}), tmp_path / "index")
    assert (summary.index.songs - 1, summary.warnings, summary.written) == (count, [], True)
