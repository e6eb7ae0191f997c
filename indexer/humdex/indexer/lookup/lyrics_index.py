"""A full-text index of the songs that have lyrics: SQLite's FTS5, in memory."""

import sqlite3
import threading
import weakref
from collections.abc import Sequence

import numpy as np
import xxhash

from humdex.formats.normalised_text import normalised
from humdex.indexer.store.catalogue import lyrics_lines
from humdex.indexer.store.generation import Generation
from humdex.indexer.store.texts import Texts
from humdex.music.arrays import Bools, Ints

# Text is normalised beforehand, so the tokenizer only splits it at spaces. The table keeps no copy of it.
_SCHEMA = "CREATE VIRTUAL TABLE words USING fts5(names, lyrics, content='', tokenize=ascii, columnsize=0)"
_MOST_UNUSED_SHARE = 0.1  # of the rows; an update leaves those of songs that are gone, until there are more than this


class LyricsIndex:
    """Row `r` of the table is song `song_of_row[r]`, or -1 if that is gone. Threads may share it."""

    def __init__(self, database: bytes | memoryview | None, song_of_row: Ints, digests: Sequence[int]) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._lock = threading.Lock()
        self._song_of_row, self._digests = song_of_row, np.array(digests, np.uint64)
        if database is None:
            self._database.execute(_SCHEMA)
        else:
            self._database.deserialize(database)

    @classmethod
    def of(cls, titles: Texts, artists: Texts, lyrics: Texts, earlier: "LyricsIndex | None") -> "LyricsIndex":
        """`titles` and `artists` are normalised. The rows of `earlier` that still hold are not made again."""
        songs = np.flatnonzero(np.diff(lyrics.starts)).tolist()
        digests = [xxhash.xxh3_64_intdigest(titles[song] + artists[song] + lyrics[song]) for song in songs]
        row_digests: list[int] = earlier._digests.tolist() if earlier else []
        spare_rows: dict[int, list[int]] = {}
        for row, digest in enumerate(row_digests):
            spare_rows.setdefault(digest, []).append(row)
        song_of_row, added = [-1] * len(row_digests), []
        for song, digest in zip(songs, digests, strict=True):
            if spare_rows.get(digest):
                song_of_row[spare_rows[digest].pop()] = song
            else:
                added.append((len(song_of_row), song))
                song_of_row.append(song)
                row_digests.append(digest)
        if song_of_row.count(-1) > _MOST_UNUSED_SHARE * len(song_of_row):
            return cls.of(titles, artists, lyrics, None)

        index = cls(earlier._database.serialize() if earlier else None, np.array(song_of_row, np.int32), row_digests)
        rows = (
            (row, (titles[song] + artists[song]).decode(), " ".join(map(normalised, lyrics_lines(lyrics[song]))))
            for row, song in added
        )
        with index._database as database:
            database.executemany("INSERT INTO words (rowid, names, lyrics) VALUES (?, ?, ?)", rows)
        return index

    @classmethod
    def read(cls, generation: Generation) -> "LyricsIndex":
        database, songs, digests = (
            generation.read_array(f"lookup.lyrics_{name}.npy") for name in ("database", "songs", "digests")
        )
        return cls(database.data, songs, digests.tolist())

    def write(self, generation: Generation) -> None:
        generation.write_array("lookup.lyrics_database.npy", np.frombuffer(self._database.serialize(), np.uint8))
        generation.write_array("lookup.lyrics_songs.npy", self._song_of_row)
        generation.write_array("lookup.lyrics_digests.npy", self._digests)

    def holding(self, phrases: Sequence[str], songs: int, *, is_unfinished: bool = False) -> Bools:
        """Which of the songs hold each of these normalised phrases, in their lyrics, title or artist.

        If `is_unfinished`, the last word may be the start of a longer one.
        """
        query = " ".join(f'"{phrase}"' for phrase in phrases) + "*" * is_unfinished
        with self._lock:
            # One string crosses into Python several times faster than a tuple for each row.
            (rows,) = self._database.execute("SELECT group_concat(rowid) FROM words(?)", (query,)).fetchone()
        found = self._song_of_row[np.fromstring(rows or "", np.int32, sep=",")]
        holds = np.zeros(songs, np.bool_)
        holds[found[found >= 0]] = True
        return holds
