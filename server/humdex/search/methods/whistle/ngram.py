"""The whistling paper's n-gram distance: how many of the query's n-grams a song lacks."""

from dataclasses import dataclass

import numpy as np

from humdex.music.arrays import Floats, Longs
from humdex.search.methods.whistle.note_sequences import Binning, Bins, Sequences


@dataclass(frozen=True)
class NGrams:
    """The sum, over the query's distinct n-grams, of the count in the query less the count in the song.

    Each term stops at 0, or a song could make up for missing n-grams by repeating another.
    """

    n: int = 5
    binning: Binning = "log"

    def __post_init__(self) -> None:
        if not 2 <= self.n <= 9:
            raise ValueError(f"n must be from 2 to 9, not {self.n}.")

    def matcher(self, songs: Sequences) -> "NGramMatcher":
        return NGramMatcher(songs, self)


class NGramMatcher:
    """Keeps the collection's n-grams sorted, each as one number: its code, then its melody."""

    def __init__(self, songs: Sequences, settings: NGrams) -> None:
        self._songs, self._n = songs, settings.n
        self._bins = Bins.over(songs.values, settings.binning)
        codes = self._codes(songs.values)
        melody = np.repeat(np.arange(len(songs), dtype=np.int32), np.diff(songs.first))
        within_one = melody[: len(codes)] == melody[self._n - 1 :]
        self._occurrences = np.sort((codes * len(songs) + melody[: len(codes)])[within_one])

    def distances(self, query: Floats) -> Floats:
        melodies = len(self._songs)
        distances = np.full(melodies, self.worst(query), np.float32)
        for code, count in zip(*np.unique(self._codes(query), return_counts=True), strict=True):
            start, end = np.searchsorted(self._occurrences, [code * melodies, (code + 1) * melodies])
            distances -= np.minimum(
                np.bincount(self._occurrences[start:end] - code * melodies, minlength=melodies), count
            )
        return distances

    def worst(self, query: Floats) -> float:
        return max(len(query) - self._n + 1, 0)

    def places(self, query: Floats, melodies: Longs) -> Longs:
        """The distance itself has no place, so this is the offset at which most n-grams agree."""
        codes, starts = self._codes(query), []
        for melody in melodies:
            in_song, in_query = np.nonzero(self._codes(self._songs[melody])[:, None] == codes)
            starts.append(np.bincount(np.maximum(in_song - in_query, 0), minlength=1).argmax())
        return np.add.outer(np.array(starts, np.intp), [0, len(query)])

    def _codes(self, values: Floats) -> Longs:
        """The n-gram that starts at each value, as a number whose digits are bins."""
        symbols = self._bins.of(values).astype(np.int8)
        codes = np.zeros(max(len(values) - self._n + 1, 0), np.int64)
        for digit in range(self._n):
            codes *= self._bins.count
            codes += symbols[digit : digit + len(codes)]
        return codes
