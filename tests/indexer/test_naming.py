import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from humdex.indexer.build import build_index
from humdex.indexer.index import open_index
from humdex.indexer.naming.names import Stated, names_of
from tests.formats.midi_bytes import line, meta, midi, name, tune, write_files

# Each file's path, with any title and artist that it states, and then the title and artist that it should get.
LAYOUTS = {
    "artists": """
        ABBA/Waterloo.2.mid, drummix = Waterloo, ABBA
        ABBA/SOS.mid, Guitare = SOS, ABBA
        Prince/1999.1.mid, Take two = 1999, Prince
        Queen/Queen - Innuendo.mid = Innuendo, Queen
        Queen/Live/Mustapha - Tokyo night.mid = Mustapha - Tokyo night, Queen
        Various/00123.mid, London Bridge = London Bridge
        Various/Sting - Roxanne.mid = Roxanne, Sting
        _unsorted/Help.mid = Help
    """,
    "genres": """
        Rock/Paranoid.mid = Paranoid
        Folk Songs/Clementine.mid = Clementine
        Zydeco/Jolie Blonde.mid = Jolie Blonde
    """,
    "artists beside categories": """
        10cc/Dreadlock Holiday.mid = Dreadlock Holiday, 10cc
        Queen/Innuendo.mid = Innuendo, Queen
        Glenn Miller/In the Mood.mid = In the Mood, Glenn Miller
        The Beatles/Let It Be.mid = Let It Be, The Beatles
        Pink Floyd/Money.mid = Money, Pink Floyd
        Christmas/Silent Night.mid = Silent Night
        Karaoke/Waterloo.kar = Waterloo
        Scores/Clementine.mid = Clementine
    """,
    "rare genres beside common ones": """
        Rock/Paranoid.mid = Paranoid
        Jazz/Summertime.mid = Summertime
        Blues/Crossroads.mid = Crossroads
        Zydeco/Jolie Blonde.mid = Jolie Blonde
        Klezmer/Odessa Bulgar.mid = Odessa Bulgar
        Fado/Coimbra.mid = Coimbra
    """,
    "genres, then artists": """
        Rock/Queen/Innuendo.mid = Innuendo, Queen
        Pop/ABBA/Waterloo.mid = Waterloo, ABBA
    """,
    "disks and years": """
        Disk 1/Paranoid.mid = Paranoid
        CD02/Clementine.mid = Clementine
        1980s/Africa.mid = Africa
        1994/Zombie.mid = Zombie
    """,
    "letters": """
        A-C/ABBA/Waterloo.mid = Waterloo, ABBA
        Q/Queen/Innuendo.mid = Innuendo, Queen
        Z/Zombie.mid = Zombie
    """,
    "albums": """
        Queen/Innuendo/01 Innuendo.mid = Innuendo, Queen
        Queen/Innuendo/02 - Headlong.mid = Headlong, Queen
        Queen/The Works/1-01. Radio Ga Ga.mid = Radio Ga Ga, Queen
        Queen/The Works/1-02. Tear It Up.mid = Tear It Up, Queen
        Queen/The Works/1-03. Man on the Prowl.mid = Man on the Prowl, Queen
    """,
    "albums with no artist": """
        Innuendo/01 Innuendo.mid = Innuendo
        Innuendo/02 Headlong.mid = Headlong
        The Works/01 Radio Ga Ga.mid = Radio Ga Ga
    """,
    "one folder": "Uncle Bob/99 Luftballons.mid = 99 Luftballons",
    "one folder that a header confirms": """
        Nena/a1.kar, Leuchtturm, NENA = Leuchtturm, Nena
        Nena/99 Luftballons.mid = 99 Luftballons, Nena
    """,
    "singers' folders": """
        Alice/a.kar, Waterloo, ABBA = Waterloo, ABBA
        Bernd/b.kar, Innuendo, Queen = Innuendo, Queen
        Carla/c.kar, Roxanne, Sting = Roxanne, Sting
        Carla/Zombie.mid = Zombie
    """,
    "a folder for each song": """
        Waterloo/Waterloo.mid = Waterloo
        Danny Boy/Danny Boy (2).mid = Danny Boy
    """,
    "karaoke discs": """
        Sunfly/SF001-01 - ABBA - Waterloo.kar = Waterloo, ABBA
        Sunfly/SF001-02 - Queen - Innuendo.kar = Innuendo, Queen
        Zoom/Sting_-_Roxanne.kar = Roxanne, Sting
        Zoom/Toto_-_Africa.kar = Africa, Toto
    """,
    "the title first": """
        Waterloo - ABBA.mid = Waterloo, ABBA
        Fernando - ABBA.mid = Fernando, ABBA
        Chiquitita - ABBA.mid = Chiquitita, ABBA
        Roxanne - Sting.mid = Roxanne, Sting
    """,
    "dashes and numbers in titles": """
        Sonata No.14.mid = Sonata No.14
        Moonlight Sonata - 1st Movement.mid = Moonlight Sonata - 1st Movement
        Yesterday - piano.mid = Yesterday - piano
        scotland-the-brave.mid, The Last Post = scotland the brave
    """,
    "cryptic names": """
        tightenu.mid, Tighten Up = Tighten Up
        SUNDAYGI.MID, Sunday Girl = Sunday Girl
        Eternalf.mid, Eternal Flame = Eternal Flame
        bay24.mid, jik;l = bay24
        Sakura.mid, Bridge and coda = Sakura
    """,
    "shared text": """
        alpha.mid, HitBit Studio = alpha
        bravo.mid, HitBit Studio = bravo
        gamma.mid, HitBit Studio = gamma
        001.mid, Barbara Allen = Barbara Allen
        002.mid, Barbara Allen = Barbara Allen
        003.mid, Barbara Allen = Barbara Allen
    """,
    "scores": """
        Hymns/lc123.mxl, Abide with Me, W. H. Monk = Abide with Me, W. H. Monk
        Hymns/Evening Hymn.abc, Tallis' Canon = Tallis' Canon
    """,
}


def layout(text):
    rows = [[side.strip().split(", ") for side in row.split(" = ")] for row in text.strip().splitlines()]
    return [Stated(path, "", *own) for (path, *own), _ in rows], [(*named, "")[:2] for _, named in rows]


@pytest.mark.parametrize("kind", LAYOUTS)
@pytest.mark.parametrize("above", ["", "Downloads/pack.zip/"])
def test_folders_as_people_keep_them(kind, above):
    stated, expected = layout(LAYOUTS[kind])
    assert names_of([song._replace(file_path=above + song.file_path) for song in stated], None) == expected


def test_a_few_dashes_in_titles_cost_a_large_collection_no_artists():
    artists = [f"Anna {first}{last}" for first in "BDFGHKLMNP" for last in ("ax", "ex", "ix", "ox", "ux", "yx", "az")]
    paths = [
        f"{artist}/{'River Deep - Mountain High' if n < 3 else 'Waterloo'}.mid" for n, artist in enumerate(artists)
    ]
    assert [name.artist for name in names_of([Stated(path) for path in paths], None)] == artists


def test_a_dash_names_no_artist_where_most_files_have_none():
    paths = ["Thunder - Imagine Dragons.mid", *(f"Plain Tune {letter}.mid" for letter in "ABCDEFG")]
    assert names_of([Stated(path) for path in paths], None)[0] == ("Thunder - Imagine Dragons", "")


@given(st.lists(st.tuples(st.text("aB 0-./(_é月"), st.text("aB ;!"), st.text("aB")), max_size=8), st.integers(0, 9))
def test_every_song_gets_a_title_whatever_the_order(files, seed):
    stated = [Stated(f"{path}.mid", "", title.strip(), artist) for path, title, artist in files]
    names = dict(zip(stated, names_of(stated, None), strict=True))
    random.Random(seed).shuffle(stated)
    assert names_of(stated, None) == [names[song] for song in stated]
    assert all(name.title for name in names.values())


@pytest.mark.parametrize("junk", ["Melody 1", "D 7th", "re", "Seq Unknown", "Kar - A Fan", "Waterloo"])
def test_a_header_that_names_nobody_gives_no_artist(tmp_path, junk):
    data = midi(meta(1, b"@TWaterloo") + meta(1, b"@T" + junk.encode()), line(tune(1)))
    build_index(write_files(tmp_path / "songs", {"Waterloo.kar": data}), tmp_path / "index")
    assert open_index(tmp_path / "index").songs[0].artist == ""


def test_an_update_renames_the_songs_that_it_does_not_read(tmp_path):
    def add(*paths):
        files = {path: midi(name(b"HitBit Studio"), line(tune(len(path)))) for path in paths}
        summary = build_index(write_files(tmp_path / "songs", files), tmp_path / "index")
        return summary.files_read, list(open_index(tmp_path / "index").songs)

    assert [(song.title, song.artist) for song in add("ABBA/wloo.mid")[1]] == [("HitBit Studio", "")]
    files_read, songs = add("Queen/Innuendo.mid", "Toto/Africa.mid")
    assert (files_read, songs[0].title, songs[0].artist) == (2, "wloo", "ABBA")
    build_index(tmp_path / "songs", tmp_path / "fresh")
    assert songs == list(open_index(tmp_path / "fresh").songs)


@pytest.mark.parametrize(
    ("path", "tags", "name"),
    [
        ("Nina Simone/Pastel Blues/01 Be My Husband.mp3", (), ("Be My Husband", "Nina Simone")),
        ("Music/Queen/Greatest Hits/03 - Killer Queen.flac", (), ("Killer Queen", "Queen")),
        ("Pink Floyd/The Wall/CD 2/01 Hey You.m4a", (), ("Hey You", "Pink Floyd")),
        ("Summer Sampler/CD1/01 Hey You.ogg", (), ("Hey You", "")),
        ("ABBA - Waterloo.opus", (), ("Waterloo", "ABBA")),
        ("Queen/Innuendo/01 Track.mp3", ("Heroes", "David Bowie"), ("Heroes", "David Bowie")),
    ],
)
def test_recordings_go_by_their_tags_or_else_their_place(path, tags, name):
    assert names_of([Stated(path, "", *tags)], None) == [name]
