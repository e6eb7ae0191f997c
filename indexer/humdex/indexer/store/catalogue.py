"""The songs of an index, stored so that opening costs nothing however many there are."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import overload

from humdex.indexer.store.texts import Texts


@dataclass(frozen=True)
class Song:
    """Paths are relative to the collection, with "/" between names."""

    path: str
    title: str
    artist: str = ""
    link: str = ""
    id: str = ""
    other_paths: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict, hash=False)  # the further cells of its row in songs.csv
    # The title and artist that an identical file goes by, for each of `other_paths` where they differ.
    other_names: dict[str, list[str]] = field(default_factory=dict, hash=False)
    is_recording: bool = False

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.other_paths)


@dataclass(frozen=True, eq=False)
class Catalogue(Sequence[Song]):
    """Each song is a line of JSON, which is parsed when it is asked for."""

    lines: Texts

    @classmethod
    def of(cls, songs: Iterable[Song]) -> "Catalogue":
        lines = (json.dumps({name: value for name, value in vars(song).items() if value}) + "\n" for song in songs)
        return cls(Texts.of([line.encode("ascii") for line in lines]))

    def __len__(self) -> int:
        return len(self.lines)

    @overload
    def __getitem__(self, song: int) -> Song: ...
    @overload
    def __getitem__(self, song: slice) -> list[Song]: ...
    def __getitem__(self, song: int | slice) -> Song | list[Song]:
        number = range(len(self))[song]
        if isinstance(number, range):
            return [self[each] for each in number]
        fields = json.loads(self.lines[number].decode("ascii"))
        return Song(**{"title": "", **fields, "other_paths": tuple(fields.get("other_paths", ()))})


def packed_lyrics(lines: Sequence[str]) -> bytes:
    return zlib.compress("\n".join(lines).encode(errors="replace")) if lines else b""


def lyrics_lines(packed: bytes) -> list[str]:
    return zlib.decompress(packed).decode().split("\n") if packed else []
