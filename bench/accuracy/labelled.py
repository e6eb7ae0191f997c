"""Labelled queries, decoded and tracked, and the part of them that may be fitted to."""

import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from humdex.api.request_query import query_of
from humdex.client.clip_file import read_clip
from humdex.errors.refusal import Refusal
from humdex.evaluation.queries import LabelledQuery, read_queries
from humdex.indexer.index import Index
from humdex.music.pitch_track import PitchTrack
from humdex.search.limits import QueryLimits
from humdex.search.query import Query


@dataclass(frozen=True)
class Labelled:
    """Three fifths of the songs and three quarters of the singers are for fitting, by a hash of their names.

    A clip that several tables list is on the same side in all: the table in its own folder decides.
    """

    name: str
    query: Query  # empty if the server would refuse it
    songs: list[int]
    fitting_song: bool
    fitting_singer: bool

    @property
    def fitting(self) -> bool:
        return self.fitting_song and self.fitting_singer

    @property
    def unseen(self) -> bool:
        return not self.fitting_song and not self.fitting_singer


@cache
def _rows_by_clip(table: Path) -> dict[Path, LabelledQuery]:
    return {row.clip.resolve(): row for row in read_queries(table)} if table.exists() else {}


def read_labelled(table: Path, index: Index, every: int = 1) -> list[Labelled]:
    numbers = {path: n for n, song in enumerate(index.songs) for path in (song.path, *song.other_paths)}
    rows = []
    for row in read_queries(table)[::every]:
        try:
            with row.clip.open("rb") as clip:
                query = query_of(read_clip(clip, row.name), QueryLimits())
        except Refusal:
            query = Query(PitchTrack(np.zeros(0, np.float32), 1))
        home = _rows_by_clip(row.clip.resolve().with_name(table.name)).get(row.clip.resolve(), row)
        song_hash, singer_hash = (zlib.crc32(name.encode()) for name in (min(home.answers), home.singer or home.name))
        songs = [numbers[path] for path in row.answers if path in numbers]
        rows.append(
            Labelled(row.name, replace(query, tempo_bpm=row.tempo_bpm), songs, song_hash % 5 < 3, singer_hash % 4 > 0)
        )
    return rows
