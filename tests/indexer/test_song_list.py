import unicodedata

import pytest

from humdex.indexer.build import build_index
from humdex.indexer.errors import IndexerError
from humdex.indexer.index import open_index
from humdex.indexer.store.catalogue import Song
from tests.formats.midi_bytes import line, midi, name, song, tune, write_files

CLEAN = 'path,title,artist,link,id\nfolk/a.mid,"Frère Jacques, dormez-vous",Trad.,https://example.org/a,007\n'
SAVED = {
    "clean": CLEAN.encode(),
    "Excel UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\t ", ", ").encode("utf-16"),
    "semicolons": ("sep=;\n" + CLEAN.replace(",", ";").replace("; ", ", ")).encode(),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "old Mac lines": CLEAN.replace("\n", "\r").encode(),
    "heading and empty rows": ("My songs,,,,\n\n" + CLEAN + ",,,,\n\n").encode(),
    "typed": CLEAN.replace("path,title", "File Name, Title ").replace("folk/a.mid,", ".\\Folk\\A.MID , ").encode(),
}


def indexed(tmp_path, song_list, files=None):
    write_files(tmp_path / "songs", {"songs.csv": song_list, **(files or {"folk/a.mid": song(1)})})
    return build_index(tmp_path / "songs", tmp_path / "index"), open_index(tmp_path / "index")


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_song(tmp_path, form):
    summary, index = indexed(tmp_path, SAVED[form])
    assert index.songs[0] == Song("folk/a.mid", "Frère Jacques, dormez-vous", "Trad.", "https://example.org/a", "007")
    assert summary.warnings == []


def test_a_cell_may_hold_line_breaks_and_inches(tmp_path):
    _, index = indexed(tmp_path, b'title,path,artist\n"One, two\nthree, four",folk/a.mid,Mix 12"\n')
    assert index.songs[0] == Song("folk/a.mid", "One, two three, four", 'Mix 12"')


def test_identical_files_with_their_own_rows_are_songs_of_their_own(tmp_path):
    files = {f"{letter}.mid": song(1) for letter in "abcd"}
    _, index = indexed(tmp_path, b"path,id,title\nb.mid,1,One\nc.mid,2,Two\nd.mid,2,Two\n", files)
    assert list(index.songs) == [
        Song("a.mid", "One", id="1", other_paths=("b.mid",)),
        Song("c.mid", "Two", id="2", other_paths=("d.mid",)),
    ]
    assert [index.melodies[number].semitones.tolist() for number in (0, 1)] == [tune(1)] * 2


def test_rows_without_effect_are_reported(tmp_path):
    summary, index = indexed(tmp_path, b"path,title,year\nb.mid,Bee\nfolk/a.mid,One\nfolk/a.mid,Two\n")
    assert index.songs[0].title == "One"
    assert summary.warnings[0] == 'songs.csv, line 2: "b.mid" matches no file of songs.'
    assert "line 4" in summary.warnings[1]


def test_a_row_finds_decomposed_accents_and_any_copy(tmp_path):
    files = {"a.mid": song(1), unicodedata.normalize("NFD", "été.mid"): song(1)}
    assert indexed(tmp_path, "path,title\nété.mid,Summer\n".encode(), files)[1].songs[0].title == "Summer"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"folk/a.mid,Title\n", "names its columns"),
        (b"path,title\nfolk/a.mid,Hello, Dolly\n", "line 2: more cells"),
        (b'path,title\nfolk/a.mid,"Hello\nb.mid,Bee\n', "line 2: a cell's quotes"),
        (b'path,title\nfolk/a.mid,"Hello\nb.mid,Bee\nc.mid,Mix 12"\n', "line 2: a cell's quotes.*line 4"),
        (b'id;title;path\n\n1;"Hello;folk/a.mid\r\n2;Mix 12";b.mid\r\n', "line 3: a cell's quotes"),
        (b"path,a=b\nfolk/a.mid,1\n", "cannot hold"),
        (b"path,title,Title\n", "two columns"),
        (b"PK\x03\x04", "Save it as CSV"),
    ],
)
def test_an_ambiguous_list_is_refused(tmp_path, text, cause):
    with pytest.raises(IndexerError, match=cause):
        indexed(tmp_path, text)


def test_edits_take_effect_and_only_a_new_part_reads_the_file(tmp_path):
    indexed(tmp_path, b"", {"a.mid": midi(name(b"Melody") + line(tune(1)), line(tune(2), channel=1))})

    def after(row):
        (tmp_path / "songs/songs.csv").write_text("path,title,part\n" + row)
        summary, index = build_index(tmp_path / "songs", tmp_path / "index"), open_index(tmp_path / "index")
        return summary.files_read, index.songs[0].title, index.melodies[0].semitones.tolist(), len(summary.warnings)

    assert after("a.mid,New,") == (0, "New", tune(1), 0)
    assert after("a.mid,New,1:1") == (1, "New", tune(2), 0)
    assert after("a.mid,New,9:9") == (1, "New", tune(1), 1)
    assert after("a.mid,New,9:9") == (0, "New", tune(1), 1)
