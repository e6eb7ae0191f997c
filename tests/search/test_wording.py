import numpy as np
import pytest

from humdex.music.pitch_track import PitchTrack
from humdex.music.typed_notes import parse_notes
from humdex.search.query import Query
from humdex.search.wording import advice, confidence_words


def hummed(seconds, level=0.3, pitches=(60, 62, 64, 65)):
    frames = np.resize(np.repeat(np.float32(pitches), 20), seconds * 50)
    return Query(PitchTrack(frames, 50), samples=np.float32([level, -level]))


def typed(text):
    return Query(PitchTrack.of_melody(parse_notes(text)), notes=parse_notes(text))


def test_confidence_in_words():
    words = [confidence_words(confidence) for confidence in (1, 0.94, 0.8, 0.79, 0.49, 0.19, 0)]
    assert words == ["almost certain", "very likely", "very likely", "likely", "possible", "unlikely", "unlikely"]


@pytest.mark.parametrize(
    ("query", "remedy"),
    [
        (hummed(4), "longer"),
        (hummed(12, level=0.004), "very quiet"),
        (hummed(12, pitches=[60, 60.4]), "one note"),
        (hummed(12, pitches=[60, 0, 0, 0, 0, 65, 0, 0, 0, 0]), "clear pitch"),
        (hummed(12), "another part"),
        (typed("C4 E4 G4 C5"), "12 notes"),
        (typed("C4 E4 G4 C5 " * 3), "another part"),
    ],
)
def test_advice_names_what_would_help_and_only_when_nothing_is_likely(query, remedy):
    assert remedy in advice(query, 0.49)
    assert advice(query, 0.5) == ""
