import pytest

from humdex.formats.errors import UnusableFile
from humdex.formats.musicxml.reader import MUSICXML
from humdex.formats.registry import reader_recognising
from tests.formats.score_files import HEADER, PIANO, REPEAT, SONG, VOICE, musicxml, mxl, note, notes


def melody(*measures):
    return MUSICXML.read(musicxml(measures), "", None)[0].melodies[0]


@pytest.mark.parametrize(
    "data",
    [SONG, mxl(SONG), musicxml(VOICE, PIANO, header=HEADER, timewise=True), SONG.decode().encode("utf-16")],
    ids=["partwise", "compressed", "timewise", "utf-16"],
)
def test_a_song_with_piano(data):
    assert reader_recognising(data) is MUSICXML
    assert MUSICXML.is_whole(data) and not MUSICXML.is_whole(data[:-60])
    (song,) = MUSICXML.read(data, "", None)
    assert (song.title, song.artist, song.lyrics) == ("Café", "Trad.", ("Morning has come again", "Evening fell"))
    assert [each.semitones.tolist() for each in song.melodies] == [[60, 62, 64, 66, 67] * 2]
    assert song.melodies[0].onset_seconds[-1] == 12  # the piano's repeat and tempo hold for the voice


def test_ties_chords_grace_notes_and_transposition():
    clarinet = "<attributes><transpose><chromatic>-2</chromatic></transpose></attributes>"
    first = clarinet + note("A5", 0, "<grace/>") + note("D4") + note("A4", 2, "<chord/>") + note("B5", 2, "<cue/>")
    line = melody(first + note("E4", 2, '<tie type="start"/>'), notes("E4 E4"))
    assert line.semitones.tolist() == [67, 62, 62]
    assert line.onset_beats.tolist() == [0, 2, 4]


def test_endings_and_a_jump_to_the_coda():
    def ending(number, music):
        start, stop = (f'<barline><ending number="{number}" type="{kind}"/></barline>' for kind in ("start", "stop"))
        return start + music + stop

    line = melody(
        note("C4") + '<sound tocoda="x"/>',
        ending(1, note("D4")) + REPEAT,
        ending(2, note("E4")),
        note("F4") + "<direction><direction-type><words>D.C. al Coda</words></direction-type></direction>",
        '<sound coda="x"/>' + note("G4"),
    )
    assert line.semitones.tolist() == [60, 62, 60, 64, 65, 60, 67]


def test_a_repeat_count_is_bounded():
    assert len(melody(notes("C4 D4") + REPEAT.replace("/>", ' times="99999999"/>'))) == 16


@pytest.mark.parametrize("declaration", ['"ha"', 'SYSTEM "secret.txt"'])
def test_declared_entities_are_never_expanded(declaration, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.txt").write_text("secret")
    prolog = f"<!DOCTYPE score-partwise [<!ENTITY own {declaration}>]>"
    with pytest.raises(UnusableFile, match="undefined entity: line 2"):
        MUSICXML.read(musicxml(VOICE, header="<movement-title>&own;</movement-title>", prolog=prolog), "", None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(mxl(SONG + b" " * 5_000_000), "unpacks to more"), (mxl(SONG)[:-30], "damaged archive"), (b"<a/>", "not a Music")],
    ids=["bomb", "cut", "other"],
)
def test_a_bad_file_gets_its_cause(data, cause):
    with pytest.raises(UnusableFile, match=cause):
        MUSICXML.read(data, "", None)
