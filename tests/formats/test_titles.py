import pytest

from humdex.errors import HumdexError
from humdex.formats.midi.file import read_midi
from humdex.formats.text_encoding import checked_encoding
from humdex.formats.titles import own_title
from humdex.indexer.collection.sources import path_text
from humdex.indexer.naming.names import Stated, names_of
from tests.formats.midi_bytes import SCALE, line, meta, midi, name


def title(*tracks, file=b"a1.mid", encoding=None):
    own = own_title(read_midi(midi(*tracks)), encoding)
    return names_of([Stated(path_text(b"folder/" + file), title=own)], encoding)[0].title


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("上を向いて歩こう", "shift_jis"),
        ("川の流れのように", "shift_jis"),
        ("さくらさくら", "shift_jis"),
        ("月亮代表我的心", "gbk"),
        ("茉莉花", "gbk"),
        ("月亮代表我的心", "big5"),
        ("望春風", "big5"),
        ("Frère Jacques", "latin-1"),
        ("Für Elise", "latin-1"),
        ("Déjà vu", "latin-1"),
        ("Катюша", "utf-8"),
        ("Катюша", "cp1251"),
        ("Мир", "cp1251"),
        ("아리랑", "cp949"),
        ("사랑", "cp949"),
    ],
)
def test_titles_are_readable_wherever_they_stand(text, encoding):
    raw = text.encode(encoding)
    assert title(name(raw), line(SCALE)) == text
    assert title(name(b"Soft Karaoke"), meta(1, b"@T" + raw) + meta(1, b"@TThe Band"), line(SCALE)) == text
    assert title(line(SCALE), file=raw + b".mid") == text


def test_a_stated_encoding_wins_except_over_utf8():
    for raw in ("Катюша".encode("cp1251"), "Катюша".encode()):
        assert title(name(raw), line(SCALE), encoding=checked_encoding("windows-1251")) == "Катюша"


@pytest.mark.parametrize("encoding", ["klingon", "base64", ""])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(HumdexError, match="not an encoding"):
        checked_encoding(encoding)


@pytest.mark.parametrize(
    "empty",
    ["Track 1", "untitled", " ", "Acoustic Grand Piano", "Seq-1", "Sequenced by Al", "www.example.org", "jk;lm"],
)
def test_a_title_that_says_nothing_loses_to_the_file_name(empty):
    assert title(name(empty.encode()) + line(SCALE), file=b"Danny_Boy.mid.MID") == "Danny Boy"


@pytest.mark.parametrize(
    ("own", "file", "expected"),
    [
        (b"Piano Man\0\0", b"pman.mid", "Piano Man"),
        (b"Danny Boy", b"Track 1.mid", "Danny Boy"),
        (b"Come, Follow Me", b"come follow me.mid", "Come, Follow Me"),
        (b"Sweden", b"Minecraft - Sweden.mid", "Sweden"),
        (b"AMAZINGG", b"Amazing Grace.2.mid", "Amazing Grace"),
        ("Тройка".encode("koi8-r"), "Тройка.mid".encode(), "Тройка"),
        ("봄".encode("cp949"), "봄.mid".encode(), "봄"),
        (b"The Last Post", b"Scotland%20Brave%20March.mid", "Scotland Brave March"),
        (b"Red\x1b[31m\r\nRiver", b"x.mid", "Red [31m River"),
    ],
)
def test_the_better_of_title_and_name_is_taken(own, file, expected):
    assert title(name(own), line(SCALE), file=file) == expected


def test_the_name_of_one_instrument_among_several_is_not_the_title():
    assert title(name(b"Shakuhachi") + line(SCALE), name(b"Koto") + line(SCALE, channel=1)) == "a1"
