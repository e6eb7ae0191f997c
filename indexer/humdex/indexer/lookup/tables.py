"""The lookup tables of one index."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from humdex.formats.normalised_text import normalised, without_case_or_accents
from humdex.indexer.lookup.lyrics_index import LyricsIndex
from humdex.indexer.store.catalogue import Song
from humdex.indexer.store.generation import Generation
from humdex.indexer.store.texts import Texts
from humdex.music.arrays import Ints

REVISION = 1  # raise it when the tables, or `normalised`, change: those of any other revision are made again
MOST_CHOICES = 100  # a column or a collection with more values or folders offers none to choose from
OWN_COLUMNS = ("artist", "id")  # these can limit a search as further columns do

_END = b"\xff"  # which no UTF-8 holds
_TEXTS = ("titles", "artists", "paths", "labels")


@dataclass(frozen=True)
class LookupTables:
    """`titles`, `artists` and `paths` are `searchable`. `labels` has each song's paths and cells exactly."""

    titles: Texts
    artists: Texts
    paths: Texts
    labels: Texts
    by_title: Ints  # the songs in order of title
    lyrics: LyricsIndex
    columns: dict[str, list[str]]  # each further column, with its values if they are few
    folders: list[str]  # those at the top, if they are few

    @classmethod
    def of(cls, songs: Sequence[Song], lyrics: Texts, earlier: LyricsIndex | None = None) -> "LookupTables":
        searchable_once = cache(searchable)
        titles = Texts.of([searchable_once(song.title) for song in songs])
        artists = Texts.of([searchable_once(song.artist) for song in songs])
        order = [without_case_or_accents(f"{song.title}\n{song.artist}\n{song.path}") for song in songs]
        values = defaultdict(set)
        for song in songs:
            for column, value in song.columns.items():
                values[column].add(value)
        return cls(
            titles,
            artists,
            paths=Texts.of([searchable(" ".join(song.paths)) for song in songs]),
            labels=Texts.of([_labels(song) for song in songs]),
            by_title=np.array(sorted(range(len(songs)), key=order.__getitem__), np.int32),
            lyrics=LyricsIndex.of(titles, artists, lyrics, earlier),
            columns={column: _choices(values[column]) for column in sorted(values)},
            folders=_choices(path.partition("/")[0] for song in songs for path in song.paths if "/" in path),
        )

    @staticmethod
    def are_current(generation: Generation) -> bool:
        return bool(generation.facts.get("lookup") == REVISION)

    @classmethod
    def read(cls, generation: Generation) -> "LookupTables":
        titles, artists, paths, labels = (Texts.read(generation, f"lookup.{name}") for name in _TEXTS)
        by_title, choices = generation.read_array("lookup.by_title.npy"), generation.read_json("lookup.choices.json.gz")
        return cls(titles, artists, paths, labels, by_title, LyricsIndex.read(generation), **choices)

    def write(self, generation: Generation) -> None:
        for name in _TEXTS:
            getattr(self, name).write(generation, f"lookup.{name}")
        generation.write_array("lookup.by_title.npy", self.by_title)
        generation.write_json("lookup.choices.json.gz", {"columns": self.columns, "folders": self.folders})
        self.lyrics.write(generation)
        generation.facts["lookup"] = REVISION


def searchable(text: str) -> bytes:
    """Normalised, with a space at each end so that every word has one on each side. A name such as "!!!" stays."""
    return f" {normalised(text) or text} ".encode()


def path_label(path: str) -> bytes:
    return _END + b"/" + path.encode() + _END


def folder_label(folder: str) -> bytes:
    """The start of the label of every path in the folder."""
    return path_label(folder + "/").removesuffix(_END)


def book_label(file: str) -> bytes:
    """The start of the label of every tune in a file of several."""
    return path_label(file + "#").removesuffix(_END)


def cell_label(column: str, value: str) -> bytes:
    return _END + f"={column}={value}".encode() + _END


def _labels(song: Song) -> bytes:
    labels = [path_label(path) for path in song.paths]
    for column, value in (("artist", song.artist), ("id", song.id), *song.columns.items()):
        if value:
            labels.append(cell_label(column, value))
    return b"".join(labels)


def _choices(values: Iterable[str]) -> list[str]:
    distinct = set(values)
    return sorted(sorted(distinct), key=without_case_or_accents) if len(distinct) <= MOST_CHOICES else []
