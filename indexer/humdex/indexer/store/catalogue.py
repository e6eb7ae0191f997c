"""The songs of an index, stored so that opening costs nothing however many there are."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import NDArray

from humdex.music.arrays import Longs


@dataclass(frozen=True)
class Song:
    """Paths are relative to the collection, with "/" between names."""

    path: str
    title: str
    artist: str = ""
    link: str = ""
    id: str = ""
    other_paths: tuple[str, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.path, *self.other_paths)


@dataclass(frozen=True, eq=False)
class Catalogue(Sequence[Song]):
    """Song `s` is the JSON object at `text[starts[s]:starts[s + 1]]`, and is parsed when it is asked for."""

    text: NDArray[np.uint8]
    starts: Longs

    @classmethod
    def of(cls, songs: Iterable[Song]) -> "Catalogue":
        lines = [json.dumps({name: value for name, value in vars(song).items() if value}) + "\n" for song in songs]
        text = np.frombuffer("".join(lines).encode("ascii"), np.uint8)
        return cls(text, np.cumsum([0, *map(len, lines)], dtype=np.int64))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @overload
    def __getitem__(self, song: int) -> Song: ...
    @overload
    def __getitem__(self, song: slice) -> list[Song]: ...
    def __getitem__(self, song: int | slice) -> Song | list[Song]:
        number = range(len(self))[song]
        if isinstance(number, range):
            return [self[each] for each in number]
        fields = json.loads(self.text[self.starts[number] : self.starts[number + 1]].tobytes())
        return Song(**{"title": "", **fields, "other_paths": tuple(fields.get("other_paths", ()))})
