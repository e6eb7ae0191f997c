"""One string of bytes for each song, in two flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from humdex.indexer.store.generation import Generation
from humdex.music.arrays import Bools, Longs

_FEW_SONGS = 1500  # so many are looked at one by one sooner than all are scanned


@dataclass(frozen=True, eq=False)
class Texts:
    """Song `s` has `text[starts[s]:starts[s + 1]]`."""

    text: NDArray[np.uint8]
    starts: Longs

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> "Texts":
        return cls(np.frombuffer(b"".join(texts), np.uint8), np.cumsum([0, *map(len, texts)], dtype=np.int64))

    @classmethod
    def read(cls, generation: Generation, name: str) -> "Texts":
        return cls(generation.read_array(f"{name}.text.npy"), generation.read_array(f"{name}.starts.npy"))

    def write(self, generation: Generation, name: str) -> None:
        generation.write_array(f"{name}.text.npy", self.text)
        generation.write_array(f"{name}.starts.npy", self.starts)

    @classmethod
    def read_bulky(cls, generation: Generation, name: str) -> "Texts":
        """For texts that together might not fit in memory."""
        return cls(generation.map_bytes(f"{name}.text.bin"), generation.read_array(f"{name}.starts.npy"))

    @staticmethod
    def write_bulky(generation: Generation, name: str, texts: Iterable[bytes]) -> None:
        lengths = generation.write_bytes(f"{name}.text.bin", texts)
        generation.write_array(f"{name}.starts.npy", np.cumsum([0, *lengths], dtype=np.int64))

    @classmethod
    def empty(cls, songs: int) -> "Texts":
        return cls.of([b""] * songs)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, song: int) -> bytes:
        return self.text.data[self.starts.item(song) : self.starts.item(song + 1)].tobytes()

    def holding(self, part: bytes, among: Bools | None = None) -> Bools:
        """Which songs' texts hold `part`. Those outside `among` count as false."""
        if among is not None and np.count_nonzero(among) <= _FEW_SONGS:
            holds, songs = among.copy(), np.flatnonzero(among)
            holds[songs] = [part in self[song] for song in songs.tolist()]
            return holds
        places = self._places_of(part)
        # A place counts only if all of `part` lies in one song's text.
        holds = places.searchsorted(self.starts[:-1]) < places.searchsorted(self.starts[1:] - len(part), "right")
        return holds if among is None else holds & among

    def _places_of(self, part: bytes) -> Longs:
        count = max(len(self.text) - len(part) + 1, 0)
        # Whole-array comparisons of a few bytes leave few places to follow up.
        probes = sorted({0, len(part) // 2, len(part) - 1})
        fits = np.ones(count, np.bool_)
        for offset in probes:
            fits &= self.text[offset : offset + count] == part[offset]
        places = np.flatnonzero(fits)
        for offset in reversed(range(len(part))):
            if not len(places):
                break
            if offset not in probes:
                places = places[self.text[offset:][places] == part[offset]]
        return places
