import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humdex.errors.refusal import Refusal
from humdex.indexer.index import open_index
from humdex.music.melody import Melody, MelodyTable
from humdex.music.typed_notes import parse_notes, read_tune
from humdex.music.units import note_name
from humdex.search import query_forms
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.typed.figure import Figure
from humdex.search.typed.note_bytes import NoteBytes
from humdex.search.typed.scan import INEXACT, Pattern, best_places
from humdex.search.typed.search import TypedSearch


@pytest.fixture(scope="module")
def index(demo_index):
    return open_index(demo_index)


@pytest.fixture(scope="module")
def search(index):
    engine = Engine(index, QueryLimits())
    return lambda text, **options: engine.rank(query_forms.from_text(text, 120, engine.limits), **options)


def names(ranking):
    return [match.song.path.removesuffix(".mid") for match in ranking.matches]


def letters(pitches):
    return " ".join(note_name(pitch)[:-1] for pitch in pitches)


def melody_of(pitches):
    times, ones = np.arange(len(pitches), dtype=np.float32), np.ones(len(pitches), np.float32)
    return Melody(np.float32(pitches), times, ones, times, ones)


def random_walks(count, notes, seed=0):
    return 60 + np.random.default_rng(seed).choice([-4, -2, -1, 0, 1, 2, 4], (count, notes)).cumsum(axis=1) % 24


def rank(melodies, text, limit=10):
    return TypedSearch(MelodyTable.of_songs([[melody] for melody in melodies])).rank(read_tune(text), 120, limit)


@pytest.mark.parametrize(
    ("text", "tune"),
    [
        ("G4 G4 G4 D4 E4 E4 D4:2", "old-macdonald"),
        ("G A G E G A G E D D B C C G", "silent-night"),
        ("E E E2 E E E2 E G C D E4", "jingle-bells"),
        ("C4 C4 G4 G4 A4 A4 G4:2", "twinkle-twinkle"),
        ("C4 C4 G3 G3 A3 A3 G3", "bingo"),
        ("3 3 4 5 5 4 3 2 1 1 2 3", "ode-to-joy"),
        ("F F G A A G F E D D E F", "ode-to-joy"),  # in D, with no sharps
        ("fa fa sol la la sol fa mi re re mi fa", "ode-to-joy"),  # the same, with a fixed do
        ("1 3 4 5 6 5 4 2 7 1 2 3", "greensleeves"),
        ("la do re mi fa mi re ti sol la ti do", "greensleeves"),
        ("do me fa sol le sol fa re te do re me", "greensleeves"),
        ("K:G d2 GABc | d2 G2 G2 | e2 cdef", "minuet-in-g"),
        ("*RUURDDDDRUURDR", "ode-to-joy"),
        ("*RUURDDDRUURDRURUURDD", "ode-to-joy"),  # one step is missing
    ],
)
def test_what_people_type_finds_the_tune(search, text, tune):
    ranking = search(text)
    assert (names(ranking)[0], ranking.advice) == (tune, "")


def test_letters_fit_any_octave_and_the_songs_that_fit_are_counted(search):
    ranking = search("G G D D E E D")
    assert names(ranking)[:2] == ["twinkle-twinkle", "bingo"]
    assert 0.05 < ranking.matches[1].hit.confidence < ranking.matches[0].hit.confidence < 0.9
    assert ranking.typed.fit == "2 songs hold exactly what you typed. More notes would tell them apart."


def test_among_equals_an_opening_comes_first_and_then_the_start_of_a_phrase(search):
    assert names(search("C B A G F E D"))[0] == "joy-to-the-world"
    songs = ["F#4 C4 F#4 C4 {} F#4", "F#4 C4 F#4 C4:4 {} F#4", "{} F#4 C4 F#4 C4"]
    hits, _ = rank([parse_notes(song.format("D4 E4 G4 A4 G4 B4")) for song in songs], "D E G A G B")
    assert [hit.melody for hit in hits] == [2, 1, 0]


def test_a_tune_that_is_not_there_is_not_likely_and_the_advice_is_about_typing(search):
    ranking = search("B4 A4 G4 B4 A4 G4 G4 G4 G4 G4 A4 A4 A4 A4 B4 A4 G4")
    assert ranking.matches[0].hit.confidence < 0.2
    assert ranking.advice.startswith("No likely match. Check the notes")
    assert ranking.typed.exact_songs == 0
    few = search("C D E")
    assert f"Type more notes, to choose among the {few.typed.exact_songs} songs" in few.advice


def test_the_reading_that_found_the_song_is_shown_and_the_other_named(search):
    assert search("E E E2 E E E2 E G C D E4").typed.reading == (
        "Read as letters with digits as lengths, in any octave: E E E:2 E E E:2 E G C D E:4 "
        "(also searched as letters with digits as octaves)"
    )
    assert "F# F# G A" in search("F F G A A G F E D D E F").typed.reading


def test_every_demo_tune_is_first_from_14_letters_in_any_key(search, tunes):
    for number, (name, tune) in enumerate(tunes.items()):
        for shift in (number % 12, (number + 5) % 12):
            ranking = search(letters(tune.melody.semitones[:14] + shift), limit=1)
            assert (names(ranking), ranking.advice) == ([name], "")


def test_one_wrong_missing_or_extra_note_is_forgiven_wherever_it_is():
    songs = random_walks(300, 14)
    typed_search, tune = TypedSearch(MelodyTable.of_songs([[melody_of(song)] for song in songs])), list(songs[150])
    for place, note in enumerate(tune):
        for slip in ([note + 3], [], [note, note + 5], [note + 5, note]):
            (hit,), _ = typed_search.rank(read_tune(letters([*tune[:place], *slip, *tune[place + 1 :]])), 120, 1)
            assert hit.melody == 150 and hit.confidence > 0.5


def test_an_exact_song_is_never_outranked_however_badly_placed():
    near = [parse_notes("C4:2 D4 E4:2 G4 A4:2 G4 E4:2 D#4 C4:2 A3 C4:2 G3")] * 300
    exact = parse_notes("F#4 B4 F#4 C4 D4:2 E4 G4:2 A4 G4:2 E4 D4:2 C4 A3:2 C4 G3:2")
    hits, fit = rank([*near, exact], "C:2 D E:2 G A:2 G E:2 D C:2 A C:2 G")
    assert (hits[0].melody, fit.exact_songs) == (300, 1)


def test_typed_octaves_and_lengths_pick_one_song_from_hundreds_with_the_same_letters():
    plain = [parse_notes("C4 D4 E4 G4 E4 D4 C4")] * 400
    songs = [*plain, parse_notes("C4 D4 E4 G3 E4 D4 C4"), parse_notes("C4:3 D4 E4:3 G4 E4:3 D4 C4:3")]
    assert rank(songs, "D5 E5 F#5 A4 F#5 E5 D5")[0][0].melody == 400
    assert rank(songs, "D:1.5 E:0.5 F#:1.5 A:0.5 F#:1.5 E:0.5 D:1.5")[0][0].melody == 401


def test_a_long_text_finds_the_verse_that_goes_on_as_it_does():
    verse, first_ending, second_ending = random_walks(3, 30)
    song = melody_of([*verse, *first_ending, *verse, *second_ending])
    (hit,), fit = rank([melody_of([*verse, *first_ending]), song], letters([*verse, *second_ending]), 1)
    assert (hit.melody, hit.song_seconds[0], hit.song_seconds[-1], fit.exact_songs) == (1, 60, 120, 1)


def test_versions_share_their_confidence_and_other_tunes_divide_it():
    songs = random_walks(50, 60)
    text, version, stranger = letters(songs[0, :7]), songs[0] + 3, np.append(songs[0, :7], songs[1, :6:-1])
    version[20] += 2
    (alone, *_), _ = rank(map(melody_of, songs), text)
    (one, other, *_), fit = rank(map(melody_of, [*songs, version]), text)
    assert one.confidence == other.confidence == pytest.approx(alone.confidence, abs=0.02)
    assert (one.tune, fit.exact_songs, fit.exact_tunes) == (other.tune, 2, 1)
    (one, other, *_), _ = rank(map(melody_of, [*songs, stranger]), text)
    assert one.tune != other.tune and one.confidence <= 0.5 < alone.confidence


def test_different_tunes_that_share_a_short_figure_are_seldom_taken_for_versions(search, tunes):
    assert len({match.hit.tune for match in search("G G D D E E D").matches}) == 10
    rankings = [search(letters(tune.melody.semitones[:7])) for tune in tunes.values()]
    lifted = [match for ranking in rankings for match in ranking.matches[1:] if match.hit.confidence >= 0.5]
    assert len(lifted) <= 1


def test_the_same_figure_means_less_in_a_larger_collection():
    songs = random_walks(5000, 6)
    few, many = (rank(map(melody_of, songs[:count]), letters(songs[0]))[0][0].confidence for count in (10, 5000))
    assert many < 0.5 < few


@pytest.mark.parametrize("text", ["G G D D E E D", "1 1 5 5 6 6 5"])
def test_songs_that_are_not_allowed_are_not_listed_counted_or_rivals(search, index, text):
    paths = np.array([song.path for song in index.songs])
    ranking = search(text, allowed=paths != "twinkle-twinkle.mid")
    assert "twinkle-twinkle" not in names(ranking) and len(ranking.matches) == 10
    assert (names(ranking)[0], ranking.typed.exact_songs, ranking.advice) == ("bingo", 1, "")
    assert names(search(text, allowed=paths == "sakura.mid")) == ["sakura"]
    assert search(text, allowed=paths == "").matches == []


def test_another_method_gets_the_notes_played_and_refuses_a_contour(search):
    ranking = search("3 3 4 5 5 4 3 2 1 1 2 3", method="edit-distance")
    assert (names(ranking)[0], ranking.method, ranking.typed.exact_songs) == ("ode-to-joy", "edit-distance", None)
    with pytest.raises(Refusal, match="contour with the default method"):
        search("*RUURDDD", method="ngram")


@given(st.integers(0, 10**6), st.integers(3, 30), st.sampled_from(["letters", "octaves", "contour"]))
def test_the_scan_calls_exact_just_what_a_plain_search_finds(seed, count, form):
    random = np.random.default_rng(seed)
    songs = [random.choice([55, 60, 60, 67], size) for size in (*random.integers(1, 400, 20), 9000, 1, 2)]
    everything = np.concatenate(songs)
    start = random.choice([random.integers(len(everything) - count), 4096 - count // 2])  # across two blocks
    typed = everything[start : start + count]
    text, kept = {
        "letters": (letters(typed), lambda intervals: intervals % 12),
        "octaves": (" ".join(map(note_name, typed)), lambda intervals: intervals),
        "contour": ("*" + "".join("RUD"[step] for step in np.sign(np.diff(typed))), np.sign),
    }[form]
    figure = Figure.of(read_tune(text)[0])
    notes = NoteBytes.of(MelodyTable.of_songs([[melody_of(song)] for song in songs]))
    for song, cost, start in zip(songs, *best_places(notes, Pattern.of([figure], [], count)), strict=True):
        place = np.int8(kept(np.diff(song))).tobytes().find(wanted := np.int8(kept(np.diff(typed))).tobytes())
        assert (cost < INEXACT) == (place >= 0)
        assert place < 0 or np.int8(kept(np.diff(song[start : start + count]))).tobytes() == wanted
