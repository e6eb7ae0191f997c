import json

import pytest

from humdex.library import Library, build_index
from tests.cli.test_index_command import run
from tests.formats.score_files import BOOK, HEADER, PIANO, VOICE, musicxml, mxl, notes, zipped

ENDING = [notes("A4 F4 D4 B4 G4 E4 C5 A4 B4 B4 D5 C5"), notes("G4 A4 E4 E4 F4 D4 G4 C4")]
SONG = musicxml(VOICE + ENDING, [PIANO[1], "", "", ""], header=HEADER)


@pytest.fixture
def folder(tmp_path):
    files = {
        "book.abc": BOOK,
        "A long and different name.xml": SONG,
        "settings.xml": b"<settings><!-- <score-partwise> --></settings>",
        "pack.zip": zipped({"index.xml": "<index/>", "one.abc": "X:5\nT:One\nK:C\nCEGc|BGFD|"}),
        "draft.mscz": zipped({"draft.mscx": "<museScore/>"}),
    }
    (tmp_path / "songs").mkdir()
    for name, data in files.items():
        (tmp_path / "songs" / name).write_bytes(data)
    return tmp_path / "songs"


def test_scores_are_indexed_and_work_as_queries(folder, tmp_path):
    summary = build_index(folder, tmp_path / "index")
    assert summary.other_files == {".xml": 2}
    causes = {each["path"]: each["cause"] for each in summary.index.skipped}
    assert list(causes) == ["book.abc#8", "draft.mscz"] and "export it as MusicXML" in causes["draft.mscz"]
    with Library(tmp_path / "index") as library:
        for query, title in ((mxl(SONG), "Café"), (BOOK, "Frère Jacques")):
            assert library.search(query).matches[0].song.title == title
        paths = {song.path for song in library.songs().songs}
    assert paths == {"book.abc#7", "book.abc#9", "A long and different name.xml", "pack.zip/one.abc"}


def test_melody_shows_a_tune_of_a_book_or_a_score(folder):
    assert run("melody", folder / "book.abc#9").stdout.startswith("Two voices (#9 of its book)")
    assert "its tunes are 7, 8, 9" in run("melody", folder / "book.abc#3").stderr
    shown = json.loads(run("melody", folder / "A long and different name.xml", "--json").stdout)
    assert (shown["title"], shown["artist"], shown["parts"][0]["reason"]) == ("Café", "Trad.", "it is sung")
