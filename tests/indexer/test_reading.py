import os
import subprocess
import sys
from dataclasses import replace

import pytest

from humdex.formats import registry
from humdex.formats.midi.reader import MIDI
from humdex.formats.reader import SongInFile
from humdex.indexer import reading
from humdex.indexer.build import build_index
from humdex.indexer.collection.sources import Source
from humdex.indexer.errors import IndexerError
from humdex.indexer.index import open_index
from humdex.music import cores
from tests.formats.midi_bytes import song, tune, write_files


def read_book(data, part, encoding):
    """A tune to a line: its label, the seed of its melody or "-", and its title."""
    songs = []
    for label, seed, *title in map(str.split, data.decode().splitlines()):
        melodies = [] if seed == "-" else MIDI.read(song(int(seed)), "", None)[0].melodies
        songs.append(SongInFile(melodies, " ".join(title), "" if melodies else "no notes", label))
    return songs or [SongInFile([], problem="no tunes")]


def test_files_of_several_songs(tmp_path, monkeypatch):
    book = replace(MIDI, extensions=(".book",), read=read_book, is_whole=lambda data: True)
    monkeypatch.setattr(registry, "READERS", [MIDI, book])

    def indexed(files):
        summary = build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
        index = open_index(tmp_path / "index")
        notes = [index.melodies[number].semitones.tolist() for number in range(len(index.songs))]
        return summary, {s.path: (s.title, s.id, s.artist, keys) for s, keys in zip(index.songs, notes, strict=True)}

    rows = b"path,id,artist\nReels.book#12,7,\nreels.book,,Trad.\nreels.book#99,8,\n"
    summary, songs = indexed({"reels.book": b"1 1 A\n12 2 B\n3 -\n1 3", "one.book": b"5 4 Solo", "songs.csv": rows})
    assert songs == {
        "one.book": ("Solo", "", "", tune(4)),
        "reels.book#1": ("reels 1", "", "Trad.", tune(3)),
        "reels.book#12": ("B", "7", "Trad.", tune(2)),
        "reels.book#1~1": ("A", "", "Trad.", tune(1)),
    }
    assert summary.index.skipped == [{"path": "reels.book#3", "cause": "no notes"}]
    assert summary.warnings == ['songs.csv: "reels.book#99" matches no song.']

    summary, more = indexed({"a.mid": song(9)})
    assert summary.files_read == 1 and songs.items() <= more.items()
    monkeypatch.setattr(registry, "READERS", [MIDI, replace(book, revision="next")])
    assert indexed({})[0].files_read == 2
    assert indexed({"reels.book": b""})[1] == more
    assert list(indexed({"reels.book": b"12 2 B\n13 5 C"})[1]) == [
        "a.mid",
        "one.book",
        "reels.book#12",
        "reels.book#13",
    ]


def test_a_crashed_process_fails_the_run(tmp_path):
    crashing = replace(MIDI, read=lambda *_: os._exit(1))
    write_files(tmp_path, {"a.mid": song(1)})
    jobs = [reading.Job(Source("a.mid", str(tmp_path / "a.mid"), None, "", crashing), "")]
    with pytest.raises(IndexerError, match="crashed or was killed"):
        list(reading.read_in_processes(jobs, None, processes=1))


@pytest.mark.parametrize(("limit", "processes"), [("max", 64), (8 * MIDI.process_memory_bytes, 4), (1 << 20, 1)])
def test_the_pool_fits_the_memory_limit(tmp_path, monkeypatch, limit, processes):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(cores, "_MEMORY_LIMIT_FILES", [tmp_path / "absent", tmp_path / "memory.max"])
    monkeypatch.setattr(reading, "CORES", 64)
    assert reading.processes_for([reading.Job(Source("", "", None, "", MIDI), "")] * 100_000) == processes


UNDER_A_QUOTA = """
import builtins, io, os
quota, exists, real_open = "/sys/fs/cgroup/cpu.max", os.path.exists, open
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda _: range(64)
os.path.exists = lambda path: path == quota or exists(path)
builtins.open = lambda path, *a, **k: io.StringIO("250000 100000") if path == quota else real_open(path, *a, **k)
from humdex.music.cores import CORES
print(CORES)
"""


def test_cores_follow_a_cpu_quota():
    assert subprocess.check_output([sys.executable, "-c", UNDER_A_QUOTA], text=True) == "3\n"


SCRIPT_WITH_NO_GUARD = """
import multiprocessing, os, signal, sys
import faiss, threadpoolctl
from humdex.indexer import reading
from humdex.indexer.build import build_index

def settings():
    threads = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return {
        **threads, **os.environ, "faiss": faiss.omp_get_max_threads(), "sigint": signal.getsignal(signal.SIGINT),
        "start": multiprocessing.get_start_method(allow_none=True),
    }

print("started")
reading.CORES = 2
before = settings()
print(build_index(*sys.argv[1:]).index.songs, dict(before.items() - settings().items()))
"""


def test_a_script_needs_no_guard_and_keeps_its_settings(tmp_path):
    songs = write_files(tmp_path / "songs", {f"{n}.mid": song(n) for n in range(620)})
    (tmp_path / "script.py").write_text(SCRIPT_WITH_NO_GUARD)
    command = [sys.executable, tmp_path / "script.py", songs, tmp_path / "index"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=170)
    assert (result.stdout, result.stderr) == ("started\n620 {}\n", "")
