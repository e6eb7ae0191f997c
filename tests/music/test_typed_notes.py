import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humdex.music.typed_notes import NotesError, parse_notes, read_tune

NAMES = ["C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B"]


def pitches(text):
    return parse_notes(text).semitones.tolist()


def test_lengths_and_rests_set_the_timing():
    melody = parse_notes("C4 D4:0.5 R:1/2 E4:2", tempo_bpm=30)
    assert melody.semitones.tolist() == [60, 62, 64]
    assert melody.onset_beats.tolist() == [0, 1, 2]
    assert melody.duration_beats.tolist() == [1, 0.5, 2]
    assert melody.onset_seconds.tolist() == [0, 2, 4]
    assert melody.duration_seconds.tolist() == [2, 1, 4]


@pytest.mark.parametrize(
    "text",
    [
        "F#4 Bb4:0.5 B4",
        "f#4 bb4:.5 b4",
        "F#4 BB4:1/2 B4",
        "F♯4 B♭4:½ B♮4",
        "Gb4, A#4:0,5, Cb5.",
        "F#4,Bb4:0.5,B4",
        "F#4-Bb4:0.5-B4",
        "F#4 \u2013 Bb4 : 0.5 | B4 |",
        "F#4/Bb4:1/2/B4",
        "F sharp 4 B-flat4:0.5 B4",
        "\ufeff“F#4\u00a0Bb4:0.5\r\nB4”\r\n",
        "['F#4', 'Bb4:0.5', 'B4']",
        "\uff26\uff03\uff14\u3000Bb4\uff1a0.5 B4",
        "fa# sib:0.5 ti",
        "F#Bb:0.5B",
    ],
)
def test_the_ways_people_type_give_one_melody(text):
    melody = parse_notes(text)
    assert (melody.semitones.tolist(), melody.duration_beats.tolist()) == ([66, 70, 71], [1, 0.5, 1])


@pytest.mark.parametrize(
    ("bare", "meant"),
    [
        ("C C G G A A G F F E E D D C", "C4 C4 G4 G4 A4 A4 G4 F4 F4 E4 E4 D4 D4 C4"),
        ("ccggaag", "C4 C4 G4 G4 A4 A4 G4"),
        ("G G A G C B G G A G D C", "G4 G4 A4 G4 C5 B4 G4 G4 A4 G4 D5 C5"),
        ("do re mi fa sol la ti do", "C4 D4 E4 F4 G4 A4 B4 C5"),
        ("E D# E D# E B D C A", "E4 D#4 E4 D#4 E4 B3 D4 C4 A3"),
        ("G3 A B C G5", "G3 A3 B3 C4 G5"),
    ],
)
def test_octaves_left_out_are_chosen_as_a_singer_would(bare, meant):
    assert pitches(bare) == pitches(meant)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no notes"),
        ("R R:2", "no notes"),
        ("C4 H4", r"'H4' \(word 2\) is not a note"),
        ("C D H E", "'H' .* is not a note"),
        ("C44", "not a note"),
        ("C4 2", "not a note"),
        ("C4:-1", "not a note"),
        ("C4:1½", "not a note"),
        ("C D E'''''' F", "too many octave marks"),
        ("1 2 x", "scale numbers"),
        ("*UDX", "'X' is not a step"),
        ("K:G GAB? c", r"ABC cannot be read at '\? c'"),
        ("K:G", "no notes"),
        ("C4:0", "length"),
        ("C4:1/0", "length"),
        ("C4:" + "9" * 400, "length"),
    ],
)
def test_bad_text_names_its_cause(text, cause):
    with pytest.raises(NotesError, match=cause):
        parse_notes(text)


def literal(text):
    return [str(reading) for reading in read_tune(text) if reading.literal]


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("G A B C' D\u2019 E\u2032\u2032", "G4 A4 B4 C5 D5 E6"),
        ("C#' D E'", "C#5 D4 E5"),
        ("Do Ré Mi Fa Sol La Si Ut", "C D E F G A B C"),
        ("doh ray me fah soh lah te", "C D E F G A B"),
        ("dodosolsollalasolami", "C C G G A A G A E"),
        ("d r m f s l t d'", "C4 D4 E4 F4 G4 A4 B4 C5"),
        ("ドレミファソ", "C D E F G"),
        ("до ре ми соль", "C D E G"),  # noqa: RUF001
        ("la si ti fi mi me", "A G# B F# E Eb"),
        ("fa dièse, si bémol, do", "F# Bb C"),
        ("1155665", "C C G G A A G"),
        ("1,1,5,5", "C C G G"),
        ("1.2.3. 4/5", "C D E F G"),
        ("b3 #4 7b 5:2 0 1:0,5", "Eb F# Bb G:2 R C:0.5"),
        ("5 6 7 8 2'", "G4 A4 B4 C5 D5"),
        ("60 62 63 72", "C4 D4 D#4 C5"),
        ("E E E2 G4", "E E E:2 G:4"),
        ("E E E2 G4", "E E E2 G4"),
        ("edcbag", "E D C B A G"),
        ("cdebfg", "C D Eb F G"),
        ("GABc dedB", "G4 A4 B4 C5 D5 E5 D5 B4"),
        ("K:D DFA c", "D4 F#4 A4 C#5"),
        ("X:1\r\nT:A tune\r\nM:6/8\r\nK:Gm\r\n|:B,EF:|\r\nw: la la la", "Bb3 Eb4 F4"),
        ("X:1 T:A tune M:6/8 K:E dorian F c G", "F#4 C#5 G4"),
        ("^F G F | F _B", "F# G F# F Bb"),
        ('K:C "Am"A>B {g}c/d/ (3efg z2 [CEG]2-G2', "A4:0.75 B4:0.25 C5:0.25 D5:0.25 E5:1/3 F5:1/3 G5:1/3 R G4:2"),
        ("*RUDUDD", "*RUDUDD"),
        ("r u d, u d d", "*RUDUDD"),
        ("* same up down", "*RUD"),
    ],
)
def test_each_notation_is_read(text, notes):
    assert notes in [reading.partition(": ")[2] for reading in literal(text)]


def test_a_reading_says_what_is_unknown():
    assert literal("C D E") == ["letters, in any octave and rhythm: C D E"]
    assert literal("C4 D4 E4") == ["letters, in any rhythm: C4 D4 E4"]
    assert literal("C D E:2") == ["letters, in any octave: C D E:2"]
    assert literal("1 2 3")[1] == "scale numbers in a minor key, in any octave and rhythm: C D Eb"


def test_other_keys_leave_written_accidentals_alone():
    tunes = [str(reading).partition(": ")[2] for reading in read_tune("D C# D B A F♮")]
    assert "D C# D Bb A F" in tunes
    assert all(tune.split()[1] == "C#" and tune.endswith(" F") for tune in tunes)
    assert len(read_tune("K:G GABc def")) == 1


def test_a_long_run_of_short_notes_keeps_its_onsets_apart():
    with pytest.raises(NotesError, match="beats in all"):
        parse_notes("C:64 " * 5000 + "C:1/64 " * 5)


@given(st.lists(st.tuples(st.integers(12, 119), st.sampled_from([0.25, 0.5, 1, 1.5, 4])), min_size=1, max_size=30))
def test_written_notes_read_back(notes):
    melody = parse_notes(" ".join(f"{NAMES[pitch % 12]}{pitch // 12 - 1}:{beats}" for pitch, beats in notes))
    assert list(zip(melody.semitones.tolist(), melody.duration_beats.tolist(), strict=True)) == notes


@settings(max_examples=500)
@given(
    st.text("ABCabcgrR#♭0149:/., -|½'", max_size=12)
    | st.text("ABcz^_=,'023/>(-[]|: ", max_size=12).map("K:G ".__add__)
    | st.text("01589b#:.,/' ", max_size=8)
    | st.text(max_size=12)
)
def test_any_text_gives_a_melody_or_an_explanation(text):
    try:
        assert all(map(str, read_tune(text)))
        melody = parse_notes(text)
    except NotesError:
        return
    assert np.all(np.diff(melody.onset_seconds) > 0)
    assert np.all((melody.semitones > 0) & (melody.semitones < 128) & (melody.duration_seconds > 0))
