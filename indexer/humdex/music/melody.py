"""One monophonic melody, and all of a collection's melodies in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from humdex.music.arrays import Bools, Floats, Ints, Longs


@dataclass(frozen=True)
class Melody:
    """Notes that never overlap, with strictly increasing onsets. Each array has one value per note.

    Seconds follow the file's tempo changes. A beat is a quarter note.
    """

    semitones: Floats
    onset_seconds: Floats
    duration_seconds: Floats
    onset_beats: Floats
    duration_beats: Floats

    def __len__(self) -> int:
        return len(self.semitones)

    def __getitem__(self, notes: slice | NDArray[np.integer] | Bools) -> "Melody":
        return Melody(*(getattr(self, column.name)[notes] for column in fields(self)))


@dataclass(frozen=True)
class MelodyTable:
    """Melodies laid end to end, so that a kernel can read any of them from mapped memory.

    Melody `m` is notes `first_note[m]` up to `first_note[m + 1]`, and belongs to song `song[m]`.
    A song's melodies are adjacent, the likeliest to be its tune first, and `song` never decreases.
    """

    notes: Melody
    first_note: Ints
    song: Ints

    @classmethod
    def of_songs(cls, songs: Sequence[Sequence[Melody]]) -> "MelodyTable":
        melodies = [melody for song in songs for melody in song]
        columns = (
            np.concatenate([getattr(melody, column.name) for melody in melodies], dtype=np.float32)
            for column in fields(Melody)
        )
        return cls(
            notes=Melody(*columns),
            first_note=np.cumsum([0, *map(len, melodies)], dtype=np.int32),
            song=np.repeat(np.arange(len(songs), dtype=np.int32), [len(song) for song in songs]),
        )

    def __len__(self) -> int:
        return len(self.song)

    def count_songs(self, allowed: Bools | None = None) -> int:
        return int(self.song[-1] + 1 if allowed is None else np.count_nonzero(allowed))

    def first_of_each_song(self, melodies: NDArray[np.integer]) -> Longs:
        """The places in `melodies`, in order, at which a song appears for the first time."""
        return np.sort(np.unique(self.song[melodies], return_index=True)[1])

    def __getitem__(self, melody: int) -> Melody:
        return self.notes[self.first_note[melody] : self.first_note[melody + 1]]
