import io
import os
import sys
import zipfile

import pytest

from humdex.indexer.build import build_index
from humdex.indexer.collection.sources import Source, read_named_file
from humdex.indexer.index import open_index
from humdex.indexer.reading import Job, read_in_processes
from tests.formats.midi_bytes import line, midi, song, tune, write_files


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w", compression) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return written.getvalue()


def indexed(tmp_path, files):
    summary = build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
    skipped = {file["path"]: file["cause"] for file in summary.index.skipped}
    return summary, {song.path: song for song in open_index(tmp_path / "index").songs}, skipped


def test_every_file_is_indexed_listed_or_counted(tmp_path):
    files = {"a.MID": song(1), "deep/er/b.Midi": song(2), "c.kar": song(3), "d.rmi": song(4), "z.mid": song(1)}
    others = {"._a.MID": b"\0\5", "cover.JPG": b"", "x.jpg": b"", "README": b""}
    summary, songs, skipped = indexed(tmp_path, {**files, **others, "bad.mid": b"?", "ping.mid": midi(line([60]))})
    assert list(songs) == ["a.MID", "c.kar", "d.rmi", "deep/er/b.Midi"]
    assert songs["a.MID"].other_paths == ("z.mid",)
    assert skipped == {
        "bad.mid": "not a MIDI file: it has no MThd header",
        "ping.mid": "its melody has fewer than 4 notes",
    }
    assert summary.other_files == {"._*": 1, ".jpg": 2, "(none)": 1}


def test_songs_in_archives(tmp_path):
    pack = zipped({"in/song.kar": song(1), "../../up.mid": song(2), "__MACOSX/._song.kar": b"", "inner.zip": b""})
    old = zipped({"XXXXXX.mid": song(3)}).replace(b"XXXXXX", "さくら".encode("shift_jis"))
    summary, songs, _ = indexed(tmp_path, {"pack.zip": pack, "old.ZIP": old})
    assert [song.title for song in songs.values()] == ["さくら", "song", "up"]
    assert list(songs)[1:] == ["pack.zip/in/song.kar", "pack.zip/up.mid"]
    assert summary.other_files == {"._*": 1, ".zip": 1}
    assert read_named_file(tmp_path / "songs/pack.zip/in/song.kar") == song(1)

    assert indexed(tmp_path, {"pack.zip": zipped({"in/song.kar": song(1), "new.mid": song(4)})})[0].files_read == 1


def test_bad_archives_cost_only_themselves(tmp_path):
    stored = zipped({"a.mid": song(2), "b.mid": song(3)}, zipfile.ZIP_STORED)
    files = {
        "cut.zip": stored[:100],
        "flipped.zip": stored[:100] + b"\xff" + stored[101:],
        "large.zip": zipped({"a.mid": song(1) + bytes(17 << 20)}),
        "swollen.zip": zipped({f"{n}.mid": bytes(15 << 20) for n in range(5)}),
        "bzip.zip": zipped({"a.mid": song(1)}, zipfile.ZIP_BZIP2),
    }
    _, songs, skipped = indexed(tmp_path, files)
    assert list(songs) == ["flipped.zip/b.mid"]
    causes = {
        "bzip.zip/a.mid": "deflate",
        "cut.zip": "damaged archive",
        "flipped.zip/a.mid": "damaged archive",
        "large.zip/a.mid": "larger than",
        "swollen.zip": "100 times",
    }
    assert list(skipped) == list(causes) and all(cause in skipped[path] for path, cause in causes.items())


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and named pipes")
def test_links_loops_and_pipes(tmp_path):
    folder = write_files(tmp_path / "songs", {"real/a.mid": song(1)})
    (folder / "alias").symlink_to(folder / "real")
    (folder / "real/loop").symlink_to(folder)
    (folder / "outside").symlink_to(write_files(tmp_path / "elsewhere", {"b.mid": song(2)}))
    (folder / "self.mid").symlink_to("self.mid")
    (folder / "gone.mid").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.mid")
    _, songs, skipped = indexed(tmp_path, {})
    assert [(path, song.other_paths) for path, song in songs.items()] == [("outside/b.mid", ()), ("real/a.mid", ())]
    assert list(skipped) == ["gone.mid", "pipe.mid", "self.mid"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not Unicode")
def test_a_name_that_is_not_utf8(tmp_path):
    files = {os.fsdecode(b"Fr\xe8re Jacques.mid"): song(1), "songs.csv": "path,id\nFrère Jacques.mid,7".encode()}
    (found,) = indexed(tmp_path, files)[1].values()
    assert (found.path, found.title, found.id) == (r"Fr\xe8re Jacques.mid", "Frère Jacques", "7")


class EndsItsProcess:
    def __reduce__(self):
        return os._exit, (1,)


def test_a_crash_costs_only_that_file(tmp_path):
    write_files(tmp_path, {f"{n}.mid": song(n) for n in range(3)})
    jobs = [Job(Source(b"", str(tmp_path / f"{n}.mid"), None, ""), "") for n in range(3)]
    jobs.insert(1, jobs[0]._replace(part=EndsItsProcess()))
    readings = list(read_in_processes(jobs, None, processes=1))
    assert readings.pop(1).problem == "it crashed the reader"
    assert [reading.melodies[0].semitones.tolist() for reading in readings] == [tune(n) for n in range(3)]
