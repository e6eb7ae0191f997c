import errno
import itertools
import json
import os
import shutil
import subprocess
import sys

import pytest

from humdex.indexer import index as index_module
from humdex.indexer.build import build_index
from humdex.indexer.errors import DamagedIndex, IndexerError, UnusableIndex
from humdex.indexer.index import open_index
from humdex.indexer.inspection.description import describe_index
from humdex.indexer.store.generation import MANIFEST_NAME
from humdex.indexer.windows.compass_cells import all_vectors
from humdex.search.methods.soundcompass.nearest import nearest_windows
from tests.formats.midi_bytes import song, tune, write_files


@pytest.fixture
def songs(tmp_path):
    return write_files(tmp_path / "songs", {f"{n}.mid": song(n) for n in range(3)})


@pytest.fixture
def index(songs, tmp_path):
    """An index of three songs, whose collection has since gained a fourth."""
    build_index(songs, tmp_path / "index")
    write_files(songs, {"3.mid": song(3)})
    return tmp_path / "index"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}


def test_a_full_disk_at_any_write_changes_nothing(songs, index, monkeypatch):
    before, sync = contents(index), os.fsync
    for room in range(len(before)):
        writes = itertools.count()

        def sync_until_full(descriptor, writes=writes, room=room):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", sync_until_full)
        with pytest.raises(IndexerError, match="No space left"):
            build_index(songs, index)
        assert contents(index) == before


STOPPED_WHILE_WRITING = """
import os, sys
from humdex.indexer.build import build_index
def wait(descriptor):
    print(flush=True)
    sys.stdin.readline()
os.fsync = wait
build_index(*sys.argv[1:])
"""


def test_a_second_indexer_is_refused_and_a_killed_one_loses_nothing(songs, index):
    command = [sys.executable, "-c", STOPPED_WHILE_WRITING, songs, index]
    files = len(contents(index))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as first:
        try:
            # The folder as it stands at each pause is what a kill at that moment would leave.
            for _ in range(files - 1):
                assert first.stdout.readline()
                assert describe_index(index).songs == 3
                first.stdin.write(b"\n")
            assert first.stdout.readline()
            with pytest.raises(IndexerError, match="already indexing"):
                build_index(songs, index)
        finally:
            first.kill()
    assert len(open_index(index).songs) == 3
    assert build_index(songs, index).index.songs == 4
    assert len(contents(index)) == files


def test_an_open_index_outlives_its_files(songs, index):
    opened = open_index(index)
    build_index(songs, index)
    assert opened.melodies[2].semitones.tolist() == tune(2)
    windows = opened.windows["soundcompass"]
    assert nearest_windows(windows, all_vectors(windows)[:1], 1, None)[1].tolist() == [0]


WHILE_RESTORING = """
import pathlib, shutil, sys
import numpy as np
from humdex.indexer.index import open_index
backup, folder = map(pathlib.Path, sys.argv[1:])
opened = open_index(folder)
def answers():
    found = [w.vectors.search(np.ones((1, w.vectors.d), np.float32), 5) for w in opened.windows.values()]
    return repr((list(opened.songs), opened.melodies, found, [w.arrays for w in opened.windows.values()]))
before = answers()
for file in backup.iterdir():
    for so_far in (b"", bytes(file.stat().st_size), file.read_bytes()):
        (folder / file.name).write_bytes(so_far)
        assert answers() == before
"""


def test_an_open_index_is_untouched_by_a_restore_over_its_files(index, tmp_path):
    subprocess.run([sys.executable, "-c", WHILE_RESTORING, shutil.copytree(index, tmp_path / "b"), index], check=True)


def test_a_restored_backup_is_the_index_and_the_next_run_clears_the_rest(songs, index, tmp_path):
    backup = shutil.copytree(index, tmp_path / "backup")
    build_index(songs, index)
    shutil.copytree(backup, index, dirs_exist_ok=True)
    assert len(open_index(index).songs) == 3
    (songs / "3.mid").unlink()
    assert not build_index(songs, index).written
    assert contents(index) == contents(backup)


def test_the_manifest_is_replaced_once_a_reader_lets_go(songs, index, monkeypatch):
    refusals, rename = [PermissionError(errno.EACCES, "Access is denied")] * 3, os.replace

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        rename(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    assert build_index(songs, index).index.songs == 4
    assert not refusals


def test_opening_during_a_rebuild_gives_the_new_generation(songs, index, monkeypatch):
    def rebuild_first(generation):
        monkeypatch.undo()
        build_index(songs, index)
        return index_module.stored_melodies(generation)

    monkeypatch.setattr(index_module, "stored_melodies", rebuild_first)
    assert len(open_index(index).songs) == 4


@pytest.mark.parametrize(("left", "cause"), [(None, "no folder"), ({}, "holds no"), ({"a.mid": b""}, "file is empty")])
def test_a_missing_or_empty_collection_never_empties_the_index(songs, index, left, cause):
    before = contents(index)
    shutil.rmtree(songs)
    if left is not None:
        songs.mkdir()
        write_files(songs, left)
    with pytest.raises(IndexerError, match=cause):
        build_index(songs, index)
    assert contents(index) == before


def test_swapped_or_repeated_arguments_touch_nothing(songs, index):
    before = sorted(songs.iterdir()), contents(songs), contents(index)
    with pytest.raises(IndexerError, match="songs comes first"):
        build_index(index, songs)
    with pytest.raises(IndexerError, match="holds other files"):
        build_index(songs, songs)
    with pytest.raises(IndexerError, match="is a file"):
        build_index(songs, songs / "0.mid")
    assert (sorted(songs.iterdir()), contents(songs), contents(index)) == before


def test_other_peoples_files_are_kept(songs, index, tmp_path):
    theirs = {"notes.txt": b"1", "humdex-backup.npy": b"2", "vectors.faiss": b"3"}
    build_index(songs, write_files(index, theirs))
    assert theirs.items() <= contents(index).items()
    with pytest.raises(IndexerError, match="holds other files"):
        build_index(songs, write_files(tmp_path / "theirs", {MANIFEST_NAME: b"mine"}))


DAMAGE = {
    "cut": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "flipped": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_is_found(index, damage):
    for name, data in contents(index).items():
        (index / name).write_bytes(DAMAGE[damage](data))
        # Serving does not use the records of the collection's files.
        for use in [describe_index] if name.endswith(".gz") else [describe_index, open_index]:
            with pytest.raises(DamagedIndex, match=name):
                use(index)
        (index / name).write_bytes(data)


@pytest.mark.parametrize("lost", ["*.semitones.npy", "*.align.vectors.faiss", MANIFEST_NAME])
def test_indexing_again_repairs_damage(songs, index, lost):
    next(index.glob(lost)).write_bytes(b"[]")
    assert build_index(songs, index).warnings == ["The index was damaged, so it has been built afresh."]
    assert len(open_index(index).songs) == 4


def test_a_newer_format_is_neither_opened_nor_replaced(songs, index):
    (index / MANIFEST_NAME).write_text(json.dumps({"format_version": 99}))
    before = contents(index)
    for use in (open_index, lambda folder: build_index(songs, folder)):
        with pytest.raises(UnusableIndex, match=r"format 99.*Upgrade"):
            use(index)
    assert contents(index) == before
