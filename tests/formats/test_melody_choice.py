import numpy as np
import pytest

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import read_midi
from humdex.formats.parts.melody_choice import choose, melodies_of
from tests.formats.midi_bytes import BEAT, SCALE, line, message, meta, midi, name, tune

TUNE, OTHER = tune(1, 64), tune(2, 64)
BASS = message(0xC1, 33) + line([36, 43, 41, 43] * 8, channel=1, step=2 * BEAT)
CHORDS = line([(55, 60, 64), (53, 57, 60)] * 8, channel=2, step=4 * BEAT)
SPARKLE = line([84, 91, 96, 91] * 64, channel=4, step=BEAT // 4, velocity=50)
DRUMS = line([36, 42, 38, 42] * 16, channel=9)


def keys_of(data):
    return [melody.semitones.tolist() for melody in melodies_of(data)]


def test_only_the_tune_of_an_arrangement_is_taken():
    assert keys_of(midi(CHORDS, SPARKLE, DRUMS, line(TUNE), BASS)) == [TUNE]


def test_a_type_0_file_is_split_by_channel():
    assert keys_of(midi(CHORDS + SPARKLE + DRUMS + line(TUNE, channel=6) + BASS, file_type=0)) == [TUNE]


def test_legato_keeps_every_note_and_rests_stay():
    (melody,) = melodies_of(midi(line([72, 71, 69, None, None, 48, 67], length=BEAT + BEAT // 3)))
    assert melody.semitones.tolist() == [72, 71, 69, 48, 67]
    assert melody.duration_beats == pytest.approx([1, 1, 4 / 3, 1, 4 / 3])


def test_a_piano_gives_its_top_voice_without_the_left_hand():
    right_hand = [None if place % 8 == 7 else (key - 4, key) for place, key in enumerate(TUNE)]
    left_hand = line([41, 48] * 64, step=BEAT // 2, length=BEAT // 2 - 10)
    assert keys_of(midi(line(right_hand) + left_hand)) == [[chord[1] for chord in right_hand if chord]]


def test_a_spread_chord_is_one_note():
    assert keys_of(midi(line([key - 5 for key in SCALE], length=400) + line(SCALE, start=20))) == [SCALE]


def test_a_tune_in_octaves_keeps_its_low_notes():
    played = [(key - 12, key) if place % 8 < 6 else key - 20 for place, key in enumerate(TUNE)]
    assert len(melodies_of(midi(line(played)))[0]) == len(TUNE)


@pytest.mark.parametrize(
    ("track_name", "encoding"),
    [
        *[(text, "ascii") for text in ("Melody", "LEAD VOCAL")],
        *[("Mélodie", encoding) for encoding in ("utf-8", "cp1252", "mac-roman", "cp437", "utf-16")],
        *[("主旋律", encoding) for encoding in ("utf-8", "cp932", "euc-jp", "iso2022-jp", "gbk", "big5")],
        *[("Мелодия", encoding) for encoding in ("cp1251", "koi8-r")],
        *[("ﾒﾛﾃﾞｨ", "cp932"), ("멜로디", "cp949"), ("Me\u0301lodie", "utf-8"), ("MELODÍA", "cp1252")],
    ],
)
def test_a_name_settles_a_close_choice(track_name, encoding):
    assert keys_of(midi(line(OTHER), line(TUNE, channel=1)))[0] == OTHER
    assert keys_of(midi(line(OTHER), name(track_name.encode(encoding)) + line(TUNE, channel=1)))[0] == TUNE


@pytest.mark.parametrize(
    "track_name", [b"Backing vocals", b"Counter melody", b"Melodic Tom", b"Synth Vox", "副旋律".encode("gbk")]
)
def test_a_name_that_only_resembles_the_tunes_does_not(track_name):
    assert keys_of(midi(line(TUNE), name(track_name) + line(OTHER, channel=1)))[0] == TUNE


@pytest.mark.parametrize("kind", [1, 5])
def test_lyrics_point_at_the_part_that_sings_them(kind):
    lyrics = [event for place in range(64) for event in meta(kind, b"la ", place * BEAT + BEAT // 2)]
    assert keys_of(midi(lyrics, line(OTHER), line(TUNE, channel=1, start=BEAT // 2))) == [TUNE]


def test_both_are_taken_when_the_choice_is_unclear():
    assert sorted(keys_of(midi(BASS, line(TUNE), line(OTHER, channel=5)))) == sorted([TUNE, OTHER])


def test_a_double_is_left_out():
    assert len(keys_of(midi(BASS, line(TUNE), line([key + 12 for key in TUNE], channel=5, start=60)))) == 1


def test_the_first_melody_stays_whole_while_another_is_indexed_without_its_repeats():
    first, second = keys_of(midi(name(b"Melody") + line(TUNE * 6), name(b"Vocal 2") + line(OTHER * 6, channel=5)))
    assert first == TUNE * 6
    assert second[: len(OTHER)] == OTHER and len(second) < 2 * len(OTHER)


@pytest.mark.parametrize(
    ("keys", "step"),
    [
        ([67] * 60 + [69] * 60, BEAT // 2),
        (OTHER * 4, BEAT // 5),
        (OTHER[:16], 4 * BEAT),
    ],
    ids=["pulse", "run", "pad"],
)
def test_what_nobody_hums_is_left_out_however_it_is_named(keys, step):
    assert keys_of(midi(name(b"Melody") + line(TUNE), name(b"Vocal 2") + line(keys, channel=5, step=step))) == [TUNE]


def test_a_hook_of_broken_chords_is_indexed_once():
    hook = [60, 64, 67] * 4 + [65, 69, 72] * 4
    _, second = keys_of(midi(name(b"Melody") + line(TUNE), name(b"Vocal 2") + line(hook * 8, channel=5)))
    assert second[: len(hook)] == hook and len(second) < 2 * len(hook)


@pytest.mark.parametrize(("program", "lowest"), [(30, 52), (33, 33), (61, 58)])
def test_the_opening_statements_of_a_riff_are_indexed(program, lowest):
    riff = [lowest + above for above in (0, 3, 5, 0, 3, 6, 5, 10, 7, 5)]
    sung = name(b"Vocal") + line(tune(4, 200), start=20 * BEAT)
    _, indexed = keys_of(midi(sung, message(0xC5, program) + line(riff * 44, channel=5, step=BEAT // 2)))
    assert indexed[:20] == riff * 2 and len(indexed) < 60


def test_a_tune_that_moves_to_another_instrument_is_followed():
    verse = tune(4, 200)
    solo = line(OTHER[:32], channel=5, start=201 * BEAT)
    assert keys_of(midi(line(verse), solo, BASS)) == [verse, OTHER[:32]]


@pytest.mark.parametrize(
    ("wanted", "labels"),
    [
        ("1:1", ["1:1"]),
        ("1", ["1:1"]),
        ("01:01:00", ["1:1"]),
        ("1:01:00 AM", ["1:1"]),
        ("00:00", ["0:0"]),
        ("12:00:00 AM", ["0:0"]),
        ("2:2; 0:0", ["2:2", "0:0"]),
        ("ALL", ["all"]),
    ],
)
def test_the_user_can_name_parts(wanted, labels):
    assert [each.part.label for each in choose(read_midi(midi(line(TUNE), BASS, CHORDS)), wanted)] == labels


def test_an_unknown_part_is_refused_with_the_real_ones():
    with pytest.raises(UnusableFile, match=r'no part "7:7".*0:0, 1:1'):
        choose(read_midi(midi(line(TUNE), BASS)), "7:7")


def test_chances_sum_to_one():
    chances = [each.chance for each in choose(read_midi(midi(CHORDS, line(TUNE), BASS)))]
    assert np.sum(chances) == pytest.approx(1) and chances == sorted(chances, reverse=True)
