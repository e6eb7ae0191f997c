"""Words, versions and filters, in process and through a real server."""

import asyncio
import json

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humdex.client import AsyncClient, Client, SearchError
from humdex.demo.generated_hum import HUM_RATE_HZ, generate_hum
from humdex.formats.midi.reader import MIDI
from humdex.indexer.store.texts import Texts
from humdex.library import Library, build_index
from humdex.music.units import note_name
from humdex.search.methods.registry import METHOD_NAMES
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from tests.formats.midi_bytes import tune, write_files
from tests.search.karaoke import FILES, HIT, VERSIONS, sung
from tests.server.calls import pcm_bytes

MEDLEY = "covers/A Night Out.mid"
COVERS = {path for path in FILES if path.startswith("covers/")} - {MEDLEY}


@pytest.fixture(scope="module")
def site(karaoke_index):
    with private_server(karaoke_index, Settings(port=0, http_port=0)) as running:
        yield running


@pytest.fixture(scope="module", params=["Library", "Client"])
def client(request, karaoke_index, site):
    with Library(karaoke_index) if request.param == "Library" else Client(site.address) as client:
        yield client


def listed(client, *words, **options):
    return [(song.title, song.lyrics_line) for song in client.songs(*words, **options).songs]


def test_titles_come_before_lyrics_and_lyrics_before_paths(client):
    assert listed(client, "HEAVEN") == [
        ("Heaven", ""),
        ("Oh Heaven", ""),
        ("Almost Heaven Again", ""),
        ("Don't Wait", "and heaven can wait outside"),
        ("Temptation", ""),
    ]
    assert listed(client, "heaven", offset=1, limit=2) == listed(client, "heaven")[1:3]


@pytest.mark.parametrize(
    ("words", "title", "line"),
    [
        ("dont", "Don't Wait", ""),
        ("wait don\u2019t", "Don't Wait", ""),
        ("rem", "R.E.M. Sleep", ""),
        ("stove & heaven", "Don't Wait", "The kettle's on the stove / and heaven can wait outside"),
        ("emptat", "Temptation", ""),
        ("popular/else", "Elsewhere", ""),
        ("莉花", "茉莉花", ""),
        ("芬芳美丽", "茉莉花", "芬 芳 美 丽 满 枝 桠"),
        ("the kettles on the sto", "Don't Wait", "The kettle's on the stove"),
        ("stove, and heaven", "Don't Wait", "The kettle's on the stove / and heaven can wait outside"),
        ("sleep kettle", "R.E.M. Sleep", "a kettle can wait"),
        ("outside the stove", "R.E.M. Sleep", "outside the stove"),
    ],
)
def test_words_as_people_type_them(client, words, title, line):
    assert listed(client, words)[0] == (title, line)


@pytest.mark.parametrize("words", ['"', "*", "heaven OR nothing", "names:heaven", "\0", "heaven NOT"])
def test_words_are_never_a_query_language(client, words):
    assert client.songs(words).total == 0


@given(st.lists(st.text("ab", max_size=7)), st.text("ab", min_size=1, max_size=5))
def test_a_scan_finds_what_python_does(texts, part):
    holds = Texts.of([text.encode() for text in texts]).holding(part.encode())
    assert holds.tolist() == [part in text for text in texts]


def test_lyrics_follow_their_files_through_updates(tmp_path):
    def after(files):
        build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
        with Library(tmp_path / "index") as library:
            return listed(library, "copper kettle")

    others = {f"Tune {number}.kar": sung(tune(number), "one two three four") for number in range(20)}
    assert after({**others, "Middle.kar": sung(tune(30), "a copper kettle sings")}) == [
        ("Middle", "a copper kettle sings")
    ]
    assert after({"Ahead.kar": sung(tune(31), "no such words here")}) == [("Middle", "a copper kettle sings")]
    assert after({"Middle.kar": sung(tune(30), "an iron kettle sings")}) == []
    assert after({"Tune 3.kar": sung(tune(3), "my old copper kettle")}) == [("Tune 3", "my old copper kettle")]
    (tmp_path / "songs/Tune 3.kar").write_bytes(b"")  # as a copy that has only begun leaves it
    assert after({}) == [("Tune 3", "my old copper kettle")]


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_a_tune_takes_one_row_however_many_versions_it_has(client, method):
    rows = client.search(sung(HIT[:24]), method=method, tempo_bpm=120, limit=5, one_per_tune=True).matches
    assert len(rows) == 5
    [folded] = [row for row in rows if row.song.path in COVERS]
    assert folded.versions
    assert {version.song.path for version in folded.versions} < COVERS
    assert MEDLEY in [row.song.path for row in rows[:2]]
    assert not any(row.versions for row in client.search(sung(HIT[:24]), method=method, tempo_bpm=120).matches)


def test_a_medley_stands_below_the_tune(client):
    typed = client.search_notes(" ".join(map(note_name, HIT[:16])), one_per_tune=True)
    for rows in (typed.matches, client.search(sung(HIT[:24]), one_per_tune=True).matches):
        assert rows[0].song.path in COVERS
        assert rows[1].song.path == MEDLEY
    assert len(typed.matches[0].versions) == VERSIONS - 1


def test_songs_that_share_only_a_riff_are_not_versions(tmp_path):
    riff = [60, 63, 65, 63] * 40
    files = {"Engine Room.mid": sung(riff + tune(1, 6)), "Night Train.mid": sung(riff + tune(2, 6))}
    build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
    with Library(tmp_path / "index") as library:
        assert len(library.search(sung(riff[:24]), one_per_tune=True).matches) == 2


def test_a_stream_folds_and_filters(client):
    audio = pcm_bytes(generate_hum(MIDI.read(sung(HIT[:16]), "", None)[0].melodies[0]))

    def final(**options):
        return list(client.stream([audio], sample_rate_hz=HUM_RATE_HZ, **options))[-1].ranking.matches

    assert final(one_per_tune=True)[0].versions
    assert {match.song.path.partition("/")[0] for match in final(folders="folk")} == {"folk"}


def test_columns_come_back_and_the_list_nearer_the_top_counts(client):
    [song] = client.songs(where={"tenant": "acme"}).songs
    assert (song.path, song.other_paths) == ("pop/Heaven.mid", [])
    assert song.columns == {"language": "fr", "tenant": "acme", "release_year": "1984"}
    assert {column.name: column.values for column in client.info().columns}["language"] == ["en", "fr", "zh"]


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ({"where": {"language": ["en", "zh"]}}, {"Don't Wait", "茉莉花"}),
        ({"where": {"language": ["en", "zh"], "tenant": "acme two"}}, {"Don't Wait"}),
        ({"where": {"Release Year": 1984}}, {"Heaven"}),
        ({"where": {"tenant": "Acme"}}, set()),
        ({"where": ["language=zh"], "folders": "folk"}, set()),
        ({"folders": ["popular/", "./two"]}, {"Elsewhere", "Other Name"}),
        ({"folders": "po"}, set()),
    ],
)
def test_only_the_selected_songs_are_listed_or_ranked(client, options, titles):
    assert {title for title, _ in listed(client, **options)} == titles
    assert {title for title, _ in listed(client, "heaven", **options)} <= titles
    for method in METHOD_NAMES:
        matches = client.search(sung(HIT[:24]), method=method, tempo_bpm=120, **options).matches
        assert {match.song.title for match in matches} <= titles
    assert {match.song.title for match in client.search_notes("C D E F G", **options).matches} == titles


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_a_folder_ranks_as_its_own_index_would(karaoke_index, tmp_path, method):
    files = {path: data for path, data in FILES.items() if path.startswith(("two/", "folk/"))}
    build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
    query = {"clip": sung(tune(10)[:24]), "method": method, "tempo_bpm": 120, "limit": 1}
    with Library(karaoke_index) as whole, Library(tmp_path / "index") as part:
        [selected], [alone] = whole.search(**query, folders=["two", "folk"]).matches, part.search(**query).matches
    assert selected.song == alone.song
    assert np.isclose(selected.confidence, alone.confidence, atol=0.02)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"where": {"tennant": "acme"}}, "UNKNOWN_COLUMN"),
        ({"where": {"tenant": ""}}, "BAD_FIELD"),
        ({"where": {"tenant": []}}, "BAD_FIELD"),
        ({"where": ["tenant"]}, "BAD_FIELD"),
        ({"folders": []}, "BAD_FIELD"),
        ({"folders": "/"}, "BAD_FIELD"),
        ({"folders": ["pop"] * 101}, "TOO_LARGE"),
    ],
)
def test_a_faulty_filter_is_never_no_filter(client, options, reason):
    for call in (
        lambda: client.songs(**options),
        lambda: client.search_notes("C D E F G", **options),
        lambda: list(client.stream([], sample_rate_hz=8000, **options)),
    ):
        with pytest.raises(SearchError) as refused:
            call()
        assert refused.value.reason == reason


def test_the_async_client(site):
    async def titles():
        async with AsyncClient(site.address) as client:
            return [song.title for song in (await client.songs("heaven", where={"language": "en"})).songs]

    assert asyncio.run(titles()) == ["Don't Wait"]


def test_over_http(site):
    with httpx.Client(base_url=site.url, trust_env=False) as http:
        assert http.get("/v1/songs?where=language=en&where=language=zh&folders=pop").json()["total"] == 2
        folded = http.post("/v1/search?one_per_tune=true&limit=2", content=sung(HIT[:24])).json()
        assert folded["matches"][0]["versions"]
        lifted = http.post("/v1/search?where=tenant=acme", json={"notesText": "C D E F G", "where": []})
        assert lifted.status_code == 400


def test_in_the_terminal(site, run_humdex):
    def run(*arguments, **env):
        return run_humdex(*arguments, "--server", site.address, env=env)

    assert "and heaven can wait outside" in run("songs", "heaven", "can", "--folder", "pop").stdout
    assert json.loads(run("songs", "--json", HUMDEX_WHERE="tenant=acme two").stdout)["total"] == 1
    assert "no song has the column 'colour'" in run("songs", "--where", "colour=red").stderr
    notes = ("search", "--notes", " ".join(map(note_name, HIT[:16])))
    assert f"{VERSIONS} versions: covers/" in run(*notes).stdout.splitlines()[1]
    assert "versions" not in run(*notes, "--json").stdout


@pytest.mark.parametrize(("other", "rows"), [("Queen/Innuendo.2.mid", 1), ("Toto/Innuendo.mid", 2)])
def test_an_unlikely_song_with_the_winners_title_and_artist_joins_its_row(tmp_path, other, rows):
    files = {"Queen/Innuendo.mid": sung(HIT), other: sung(tune(2, 60)), "ABBA/Waterloo.mid": sung(tune(3, 60))}
    build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
    with Library(tmp_path / "index") as library:
        matches = library.search(sung(HIT[:24]), one_per_tune=True).matches
    assert [match.song.title for match in matches].count("Innuendo") == rows
    assert len(matches[0].versions) == 2 - rows


@pytest.mark.parametrize("options", [{"folders": "Folk"}, {"where": {"language": "EN"}}])
def test_a_filter_that_matches_no_song_is_named_and_the_hum_is_not_blamed(client, options):
    audio = pcm_bytes(generate_hum(MIDI.read(sung(HIT[:8]), "", None)[0].melodies[0]))
    for response in (
        client.search(sung(HIT[:24]), **options),
        client.search_notes("C D E F G", **options),
        list(client.stream([audio], sample_rate_hz=HUM_RATE_HZ, **options))[-1].ranking,
    ):
        assert not response.matches and response.advice.startswith("The filter matches no song")


def test_a_tune_book_counts_as_a_folder(tmp_path):
    one = b"X:1\nK:C\nCDEF GABc|\n\n"
    book = one + b"X:2\nK:C\ncBAG FEDC|\n"
    files = {"a.abc": book, "book.abc": book, "one.abc": one, "C#/scale.mid": sung(HIT)}
    build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
    with Library(tmp_path / "index") as library:
        paths = [[song.path for song in library.songs(folders=name).songs] for name in ("book.abc", "one.abc", "C")]
    assert paths == [["book.abc#1", "book.abc#2"], ["one.abc"], []]
