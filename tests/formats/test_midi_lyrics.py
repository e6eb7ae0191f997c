import pytest

from humdex.formats.midi.reader import MIDI
from tests.formats.midi_bytes import SCALE, line, meta, midi

TEXT, LYRIC = 1, 5


def song(kind, events, encoding="cp1252"):
    track = [each for tick, text in enumerate(events.split("|")) for each in meta(kind, text.encode(encoding), tick)]
    return MIDI.read(midi(track, line(SCALE)), "", None)[0]


@pytest.mark.parametrize(
    ("kind", "events"),
    [
        (TEXT, "@KMIDI KARAOKE FILE|@TA round|\\Frè|re| Jac|ques|/dor|mez| vous"),
        (LYRIC, "Sequenced by Al\r|Frè|re |Jac|ques|\r|[G7]dor|mez |%Am|vous"),
        (LYRIC, "Frè-|re|Jac-|ques\n|dor-|mez|vous"),
    ],
)
def test_syllables_are_joined_into_lines(kind, events):
    assert song(kind, events).lyrics == ("Frère Jacques", "dormez vous")


def test_a_backslash_byte_inside_a_character_is_no_line_mark():
    assert song(LYRIC, "さ|く|ら|の|表|/や|よ|い|の|そ|ら|は", "cp932").lyrics == ("さくらの表", "やよいのそらは")


@pytest.mark.parametrize(("kind", "events"), [(LYRIC, "C|Am7|F#m|G/B|C# min"), (TEXT, "Intro|Verse|Chorus|Solo|End")])
def test_chords_and_remarks_are_not_lyrics(kind, events):
    assert song(kind, events).lyrics == ()


@pytest.mark.parametrize(
    ("second", "artist"),
    [
        ("The Band", "The Band"),
        ("Words & Music by Al", "Al"),
        ("The Band (synchro by Al)", "The Band"),
        ("Kar by Al", ""),
    ],
)
def test_the_artist_of_a_karaoke_header(second, artist):
    assert song(TEXT, f"@TA round|@T{second}").artist == artist
