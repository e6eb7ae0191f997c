"""python -m bench.catalogue INDEX_DIR, for the index of a collection that is laid out as Artist/Title.N.mid."""

import random
import re
import statistics
import time
import zlib
from dataclasses import replace
from pathlib import Path

import click

from humdex.api.searcher import Searcher
from humdex.formats.normalised_text import normalised
from humdex.indexer.index import Index, open_index
from humdex.indexer.lookup.tables import LookupTables
from humdex.indexer.store.catalogue import Catalogue, Song, lyrics_lines
from humdex.indexer.store.texts import Texts
from humdex.v1.search_pb2 import ListSongsRequest

_LOOKUPS = 40
_COMMON_WORDS = ["e", "a", "the", "love", "i love you", "you and i", "in the ni", "mid"]


def report_names(songs: list[Song]) -> None:
    """A song counts as right if it has the name of its file and of its folder, whatever the case or punctuation."""
    for half in (0, 1):
        titles, artists = [], []
        for song in songs:
            folder, _, name = song.path.rpartition("/")
            if zlib.crc32(folder.encode()) % 2 == half and folder != "Various":
                titles.append(normalised(song.title) == normalised(re.sub(r"(\.\d+)?\.mid$", "", name)))
                artists.append(normalised(song.artist) == normalised(folder))
        right = f"titles {statistics.mean(titles):.1%}, artists {statistics.mean(artists):.1%}"
        print(f"half {half}: {len(titles)} songs, {right}")


def repeated(index: Index, count: int) -> Index:
    """Its songs over and over, in other folders. Only the catalogue grows."""
    originals = list(index.songs)
    numbers = [number % len(originals) for number in range(count)]
    songs = [
        replace(
            originals[number],
            path=f"{place // len(originals)}/{originals[number].path}",
            columns={"n": str(place % 1000)},
        )
        for place, number in enumerate(numbers)
    ]
    lyrics = Texts.of([index.lyrics[number] for number in numbers])
    return replace(index, songs=Catalogue.of(songs), lyrics=lyrics, lookup=LookupTables.of(songs, lyrics))


def report_lookups(index: Index) -> None:
    rng, searcher = random.Random(1), Searcher(index)
    songs = rng.sample(range(len(index.songs)), 20 * _LOOKUPS)
    lines = [rng.choice(lyrics_lines(index.lyrics[song])) for song in songs if index.lyrics[song]]
    for kind, requests in {
        "the first lookup": [ListSongsRequest(filter="heaven")],
        "no words": [ListSongsRequest()],
        "titles": [ListSongsRequest(filter=index.songs[song].title) for song in songs[:_LOOKUPS]],
        "lines of lyrics": [ListSongsRequest(filter=line) for line in lines[:_LOOKUPS]],
        "very common words": [ListSongsRequest(filter=words) for words in _COMMON_WORDS],
        "a new condition": [ListSongsRequest(where=[f"n={value}"], limit=1) for value in range(_LOOKUPS)],
    }.items():
        milliseconds = []
        for request in requests:
            began = time.thread_time()
            searcher.list_songs(request)
            milliseconds.append(1000 * (time.thread_time() - began))
        print(f"{kind}: median {statistics.median(milliseconds):.1f} ms of CPU, slowest {max(milliseconds):.1f}")


@click.command()
@click.argument("index_dir", type=click.Path(path_type=Path))
@click.option("--songs", default=100_000, help="The size at which lookups are timed.")
def main(index_dir: Path, songs: int) -> None:
    index = open_index(index_dir)
    report_names(list(index.songs))
    report_lookups(repeated(index, songs))


if __name__ == "__main__":
    main()
