import io
import os
import struct
import sys
import zipfile
import zlib

import pytest

from humdex.indexer.build import build_index
from humdex.indexer.collection.sources import open_named_file
from humdex.indexer.index import open_index
from tests.formats.midi_bytes import line, midi, song, write_files


def read_named_file(path):
    with open_named_file(path) as file:
        return file.read()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    written = io.BytesIO()
    with zipfile.ZipFile(written, "w", compression) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return written.getvalue()


def indexed(tmp_path, files, **options):
    summary = build_index(write_files(tmp_path / "songs", files), tmp_path / "index", **options)
    skipped = {file["path"]: file["cause"] for file in summary.index.skipped}
    return summary, {song.path: song for song in open_index(tmp_path / "index").songs}, skipped


def test_every_file_is_indexed_listed_or_counted(tmp_path):
    files = {"a.MID": song(1), "deep/er/b.Midi": song(2), "c.kar": song(3), "d.rmi": song(4), "z.mid": song(1)}
    files["e.smf"] = song(5)
    others = {"._a.MID": b"\0\5", "cover.JPG": b"", "x.jpg": b"", "README": b""}
    summary, songs, skipped = indexed(tmp_path, {**files, **others, "bad.mid": b"?", "ping.mid": midi(line([60]))})
    assert list(songs) == ["a.MID", "c.kar", "d.rmi", "deep/er/b.Midi", "e.smf"]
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


def unflagged(name, unicode_path=None, field_is_for=None):
    """An archive of one song, whose name is these very bytes."""
    entry = zipfile.ZipInfo("X" * len(name))
    if unicode_path:
        content = struct.pack("<BI", 1, zlib.crc32(field_is_for or name)) + unicode_path.encode()
        entry.extra = struct.pack("<HH", 0x7075, len(content)) + content
    return zipped({entry: song(1)}).replace(b"X" * len(name), name)


@pytest.mark.parametrize(
    ("archive", "encoding", "path", "title"),
    [
        (unflagged("Frère Jacques.mid".encode("cp437")), None, "Frère Jacques.mid", "Frère Jacques"),
        (unflagged("Noël\\Été.mid".encode("cp437")), "latin-1", "Noël/Été.mid", "Été"),
        (unflagged("folk\\Für Elise.mid".encode()), None, "folk/Für Elise.mid", "Für Elise"),
        (unflagged("Frère Jacques.mid".encode("cp1252")), None, r"Fr\xe8re Jacques.mid", "Frère Jacques"),
        (unflagged("a\\ソーラン.mid".encode("cp932")), None, r"a/\x83\\x81[\x83\x89\x83\x93.mid", "ソーラン"),
        (unflagged("山田.mid".encode("cp932")), "shift_jis", r"\x8eR\x93c.mid", "山田"),
        (unflagged("ДОМ.mid".encode("cp866")), "cp866", r"\x84\x8e\x8c.mid", "ДОМ"),
        (unflagged("説明.mid".encode("cp932"), "説明.mid"), None, "説明.mid", "説明"),
        (unflagged(b"renamed.mid", "説明.mid", field_is_for=b"old.mid"), None, "renamed.mid", "renamed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_as_packers_write_them(tmp_path, archive, encoding, path, title):
    (found,) = indexed(tmp_path, {"pack.zip": archive}, encoding=encoding)[1].values()
    assert (found.path, found.title) == (f"pack.zip/{path}", title)


def test_repeated_names_lose_no_song(tmp_path):
    pack = zipped({"a.mid": song(1), "./a.mid": song(2), "b.mid": song(3)}).replace(b"b.mid", b"a.mid")
    songs = indexed(tmp_path, {"pack.zip": pack})[1]
    assert [song.title for song in songs.values()] == ["a"] * 3
    assert [read_named_file(tmp_path / "songs" / path) for path in songs] == [song(3), song(1), song(2)]
    assert list(songs) == ["pack.zip/a.mid", "pack.zip/a.mid~1", "pack.zip/a.mid~2"]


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
