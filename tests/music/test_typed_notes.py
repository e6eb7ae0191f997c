import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humdex.music.typed_notes import NotesError, parse_notes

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
        ("C44", "not a note"),
        ("C4 2", "not a note"),
        ("C4:-1", "not a note"),
        ("C4:1½", "not a note"),
        ("C D E' F", "not a note"),
        ("C4:0", "length"),
        ("C4:1/0", "length"),
        ("C4:" + "9" * 400, "length"),
        ("edcbag", "a note or a flat"),
    ],
)
def test_bad_text_names_its_cause(text, cause):
    with pytest.raises(NotesError, match=cause):
        parse_notes(text)


def test_a_long_run_of_short_notes_keeps_its_onsets_apart():
    with pytest.raises(NotesError, match="beats in all"):
        parse_notes("C:64 " * 5000 + "C:1/64 " * 5)


@given(st.lists(st.tuples(st.integers(12, 119), st.sampled_from([0.25, 0.5, 1, 1.5, 4])), min_size=1, max_size=30))
def test_written_notes_read_back(notes):
    melody = parse_notes(" ".join(f"{NAMES[pitch % 12]}{pitch // 12 - 1}:{beats}" for pitch, beats in notes))
    assert list(zip(melody.semitones.tolist(), melody.duration_beats.tolist(), strict=True)) == notes


@given(st.text("ABCabcgrR#♭0149:/., -|½", max_size=12) | st.text(max_size=12))
def test_any_text_gives_a_melody_or_an_explanation(text):
    try:
        melody = parse_notes(text)
    except NotesError:
        return
    assert np.all(np.diff(melody.onset_seconds) > 0)
    assert np.all((melody.semitones > 0) & (melody.semitones < 128) & (melody.duration_seconds > 0))
