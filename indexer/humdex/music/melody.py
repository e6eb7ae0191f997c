"""One monophonic melody, and all of a collection's melodies in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import islice, pairwise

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

    @classmethod
    def joined(cls, melodies: Sequence["Melody"]) -> "Melody":
        """The arrays laid end to end, with no change to their times."""
        columns = ([getattr(melody, column.name) for melody in melodies] for column in fields(cls))
        return cls(*(np.concatenate(column, dtype=np.float32) for column in columns))

    def is_same_as(self, other: "Melody") -> bool:
        """Whether the two are equal once stored, in single precision."""
        pairs = ((getattr(self, column.name), getattr(other, column.name)) for column in fields(self))
        return all(np.array_equal(np.float32(own), np.float32(others)) for own, others in pairs)

    def __len__(self) -> int:
        return len(self.semitones)

    def __getitem__(self, notes: slice | NDArray[np.integer] | Bools) -> "Melody":
        return Melody(*(getattr(self, column.name)[notes] for column in fields(self)))


@dataclass(frozen=True)
class MelodyTable:
    """Melodies laid end to end, so that a kernel can read any of them.

    Melody `m` is notes `first_note[m]` up to `first_note[m + 1]`, and belongs to song `song[m]`.
    A song's melodies are adjacent, the likeliest to be its tune first, and `song` never decreases.
    """

    notes: Melody
    first_note: Ints
    song: Ints

    @classmethod
    def of_songs(cls, songs: Sequence[Sequence[Melody]]) -> "MelodyTable":
        melodies = [melody for song in songs for melody in song]
        return cls._of(melodies, [len(melody) for melody in melodies], [len(song) for song in songs])

    def rearranged(self, songs: Sequence[int | Sequence[Melody]]) -> tuple["MelodyTable", Ints]:
        """A table of `songs`, each the number of one in this table or else its melodies.

        Also gives each of its melodies' number in this table, or -1. Songs that stay adjacent are copied at one go.
        """
        first_melody = np.searchsorted(self.song, np.arange(self.count_songs() + 1)).tolist()
        numbers: list[int] = []
        melodies_in_song: list[int] = []
        added: list[Melody] = []
        for song in songs:
            if isinstance(song, int):
                numbers += range(first_melody[song], first_melody[song + 1])
                melodies_in_song.append(first_melody[song + 1] - first_melody[song])
            else:
                numbers += [-1] * len(song)
                melodies_in_song.append(len(song))
                added += song
        number = np.array(numbers, np.int32)
        notes_in_melody = np.diff(self.first_note)[number]
        notes_in_melody[number < 0] = [len(melody) for melody in added]
        runs: list[Melody] = []
        remaining = iter(added)
        for first, end in runs_of(number):
            is_added = number[first] < 0
            runs += (
                islice(remaining, end - first) if is_added else [self.part(number[first], number[end - 1] + 1).notes]
            )
        return self._of(runs, notes_in_melody.tolist(), melodies_in_song), number

    def part(self, first: int, end: int) -> "MelodyTable":
        """These melodies alone, with their songs numbered from 0. The notes are not copied."""
        first_note = self.first_note[first : end + 1]
        notes = self.notes[first_note[0] : first_note[-1]]
        return MelodyTable(notes, first_note - first_note[0], self.song[first:end] - self.song[first])

    @classmethod
    def _of(cls, runs: Sequence[Melody], notes_in_melody: list[int], melodies_in_song: list[int]) -> "MelodyTable":
        return cls(
            notes=Melody.joined(runs),
            first_note=np.cumsum([0, *notes_in_melody], dtype=np.int32),
            song=np.repeat(np.arange(len(melodies_in_song), dtype=np.int32), melodies_in_song),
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


def runs_of(numbers: Ints) -> list[tuple[int, int]]:
    """The start and end of each stretch that counts up by one from 0 or more, or repeats a negative number."""
    follows_on = np.diff(numbers) == (numbers[:-1] >= 0)
    return list(pairwise([0, *(np.flatnonzero(~follows_on) + 1).tolist(), len(numbers)]))
