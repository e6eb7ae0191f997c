import random

import pytest

from humdex.formats.abc.reader import ABC
from humdex.formats.errors import UnusableFile
from humdex.formats.notation.repeats import MOST_PLAYINGS
from humdex.music.units import note_name
from tests.formats.score_files import BOOK


def song(body, header="K:C"):
    return ABC.open_song(f"X:1\nL:1/4\n{header}\n{body}\n".encode(), "", None)


def names(body, header="K:C"):
    return " ".join(map(note_name, song(body, header).arrangement.parts[0].semitones.tolist()))


def described(data):
    return [(*each[1:], [m.semitones.tolist() for m in each.melodies]) for each in ABC.read(data, "", None)]


@pytest.mark.parametrize(
    ("body", "played"),
    [
        ("C|:D:|E", "CDDE"),
        ("C::D:|", "CCDD"),
        ("C||D:|E:|", "CDDEE"),
        ("|:C||D:|", "CDCD"),
        ("|::C::|D", "CCCD"),
        ("|:C|1D:|2E||F:|", "CDCEFF"),
        ("|:C|[1,3D:|[2E:|[4F|]", "CDCECDCF"),
        ("|:C|1D:|E|", "CDCE"),
        ("|:C|1D:|2E|F|G|A:|", "CDCEFGAFGA"),
        ("|:C!fine!:|D!D.C.!|]", "CCDC"),
        ('C|SD"^To Coda"|E"D.S. al Coda"||!coda!F|]', "CDEDF"),
        ('"Am"C {ab}~D "^a bad face"!fermata!E +f+F % G', "CDEF"),
    ],
)
def test_what_is_played(body, played):
    assert names(body) == " ".join(f"{letter}4" for letter in played)


@pytest.mark.parametrize(
    ("header", "body", "played"),
    [
        ("K:A mixolydian", "FCG", "F#4 C#4 G4"),
        ("K:Gm", "BEA", "A#4 D#4 A4"),
        ("K:D exp _b", "FB", "F4 A#4"),
        ("K:C", "^Cc|C c'C,", "C#4 C#5 C4 C6 C3"),
        ("%%propagate-accidentals octave\nK:C", "^CcC", "C#4 C5 C#4"),
        ("K:C", "+CE++D/ F/ +G", "C4 E4 D4 F4 G4"),
        ("K:C", "^F-|FF", "F#4 F4"),
        ("K:G", "F[K:clef=bass]F[K:C]F", "F#4 F#4 F4"),
        ("K:C clef=treble-8 transpose=-2", "D", "C3"),
        ("P:A(BA)2\nK:C", "P:A\nC|\nP:B\nD|", "C4 D4 C4 D4 C4"),
    ],
)
def test_pitches(header, body, played):
    assert names(body, header) == played


def test_rhythm_and_tempo():
    part = song("C>D (3E/F/G/ z A2-|A [Q:1/2=60] B// c3/4 d", "Q:1/4=60\nK:C").arrangement.parts[0]
    assert part.onset_beats == pytest.approx([0, 1.5, 2, 7 / 3, 8 / 3, 4, 7, 7.25, 8], abs=1e-4)
    assert part.end_seconds[-1] == pytest.approx(8)


def test_a_bad_tune_does_not_cost_the_book():
    first, empty, last = ABC.read(BOOK, "", None)
    assert first[1:] == ("Frère Jacques", "", "7", "Trad.", ("Frère Jacques, dormez vous?",))
    assert (empty.label, empty.problem, empty.melodies) == ("8", "it has no notes", ())
    assert last.melodies[0].semitones[:4].tolist() == [73, 74, 76, 73]


def test_repeated_and_missing_numbers_get_labels_of_their_own():
    book = "\n".join(f"{number}T:Tune\nK:C\nCDEF|\n" for number in ("X:01\n", "X:1\n", "", "X:\n", "X:4\n"))
    assert [each.label for each in ABC.read(book.encode(), "", None)] == ["1", "1~2", "3", "~4", "4"]


def test_verses_are_joined_across_lines():
    body = "CD|\nw:1.~A-bide with-\nw:2.~Swift_ to *\nEF|\nw:in me\nw:its x\\-ray\nW:Third verse\nW:Words by A. Poet"
    assert song(body).lyrics == ("Abide within me", "Swift to its x-ray", "Third verse")


def test_every_sung_voice_is_a_tune_and_the_accompaniment_is_not():
    body = "V:1\ncdef|\nw:one two three four\nV:2\nEFGA|\nw:five six seven eight\nV:3\nC,G,C,G,|"
    assert [melody.semitones[0] for melody in song(body).with_melodies("").melodies] == [72, 64]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", " \n"])
def test_a_book_reads_the_same_however_it_is_saved(encoding, newline):
    saved = BOOK.decode().replace("\\`e", "è").replace("\n", newline).encode(encoding)
    assert ABC.recognises(saved)
    assert described(saved) == described(BOOK)


def test_repeats_cannot_multiply():
    assert names("P:A\n|::::C|1-99D::::|", "P:((((A99)99)99)99)99\nK:C").count("C") == MOST_PLAYINGS
    with pytest.raises(UnusableFile, match="longer than"):
        song("Z9999|" * 9 + "C")


def test_mangled_books_give_songs_or_causes():
    rng = random.Random(1)
    for _ in range(300):
        data = bytearray(BOOK)
        for _ in range(25):
            data[rng.randrange(len(data))] = rng.choice(b'|:[]()0129/<>-&^_"!+\nKVPZz ')
        assert all(each.melodies or each.problem for each in ABC.read(bytes(data), "", None))
