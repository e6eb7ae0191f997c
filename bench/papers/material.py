"""The songs and the labelled queries that the experiments run on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from humdex.api.request_query import query_of
from humdex.client.clip_file import read_clip
from humdex.errors.refusal import Refusal
from humdex.evaluation.queries import LabelledQuery, read_queries
from humdex.indexer.build import build_index
from humdex.indexer.index import Index
from humdex.music.arrays import Longs
from humdex.music.melody import MelodyTable
from humdex.search.limits import QueryLimits
from humdex.search.query import Query
from humdex.v1.search_pb2 import SearchRequest

Item = TypeVar("Item")


@dataclass(frozen=True)
class Clip:
    """A query that the server accepts, and the numbers of the songs that answer it."""

    query: Query
    answers: frozenset[int]
    singer: str


@dataclass(frozen=True)
class Trial:
    """A collection and the clips to ask of it."""

    melodies: MelodyTable
    clips: Sequence[Clip]

    @property
    def songs(self) -> int:
        return int(self.melodies.song[-1]) + 1

    def among(self, songs: Iterable[int]) -> "Trial":
        """The same clips against `songs` alone. A clip whose songs were left out has no answer."""
        kept = sorted(set(songs))
        number = {song: place for place, song in enumerate(kept)}
        melodies = np.isin(self.melodies.song, kept)
        lengths = np.diff(self.melodies.first_note)
        table = MelodyTable(
            notes=self.melodies.notes[melodies.repeat(lengths)],
            first_note=np.cumsum([0, *lengths[melodies]], dtype=np.int32),
            song=np.searchsorted(kept, self.melodies.song[melodies]).astype(np.int32),
        )
        clips = [replace(c, answers=frozenset(number[s] for s in c.answers if s in number)) for c in self.clips]
        return Trial(table, clips)

    def among_most_asked(self, count: int) -> "Trial":
        """The `count` songs with the most clips, filled up with others if need be, and only their clips."""
        asked = Counter(min(clip.answers) for clip in self.clips)
        small = self.among(sorted(range(self.songs), key=lambda song: -asked[song])[:count])
        return replace(small, clips=[clip for clip in small.clips if clip.answers])


@contextmanager
def indexed(collection: Path) -> Iterator[Path]:
    """The folder of a temporary index of `collection`."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        build_index(collection, Path(folder, "index"))
        yield Path(folder, "index")


def request_for(labelled: LabelledQuery) -> SearchRequest:
    with labelled.clip.open("rb") as file:
        request = read_clip(file, labelled.name)
    if labelled.tempo_bpm:
        request.tempo_bpm = labelled.tempo_bpm
    return request


def song_numbers(index: Index) -> dict[str, int]:
    return {path: number for number, song in enumerate(index.songs) for path in (song.path, *song.other_paths)}


def load_trial(index: Index, query_lists: Sequence[Path], most_per_list: int) -> Trial:
    """Hears each clip once. Those that the server would refuse, or whose song is not indexed, are left out."""
    numbers, clips = song_numbers(index), []
    rows = (row for path in query_lists for row in spread(read_queries(path), most_per_list))
    for labelled in {(row.clip.resolve(), row.tempo_bpm): row for row in rows}.values():
        if answers := frozenset(numbers[path] for path in labelled.answers if path in numbers):
            try:
                clips.append(Clip(query_of(request_for(labelled), QueryLimits()), answers, labelled.singer))
            except Refusal as refusal:
                print(f"left out {labelled.clip}: {refusal}")
    return Trial(index.melodies, clips)


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Up to `most` of `items`, evenly spaced."""
    return [items[place] for place in np.linspace(0, len(items), min(most, len(items)), endpoint=False, dtype=int)]


@dataclass(frozen=True)
class Ranks:
    """For each clip, how many songs beat its answer and how many tie with it.

    Coarse distances tie often, so every measure is the expectation over the orders of the tied songs.
    """

    better: Longs
    tied: Longs

    @classmethod
    def of(cls, trial: Trial, melody_distances: Iterable[NDArray[np.floating]]) -> "Ranks":
        first_melody = np.flatnonzero(np.diff(trial.melodies.song, prepend=-1))
        better, tied = [], []
        for clip, by_melody in zip(trial.clips, melody_distances, strict=True):
            by_song, answers = np.minimum.reduceat(by_melody, first_melody), list(clip.answers)
            others, own = np.delete(by_song, answers), by_song[answers].min()
            better.append(np.count_nonzero(others < own))
            tied.append(np.count_nonzero(others == own))
        return cls(np.array(better), np.array(tied))

    def top(self, places: int) -> float:
        return float(np.clip((places - self.better) / (self.tied + 1), 0, 1).mean())

    @property
    def mean(self) -> float:
        return float((1 + self.better + self.tied / 2).mean())
