"""The whistling paper's edit distance, with free ends in the song."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from humdex.music.arrays import Floats, Ints, Longs
from humdex.music.jit import kernel
from humdex.search.methods.whistle.note_sequences import Binning, Bins, Sequences

_LANES = 64  # melodies worked on side by side, so that the inner loop compiles to vector instructions


@dataclass(frozen=True)
class EditDistance:
    """Skipping a value of either sequence costs `shift`. Replacing one costs `replacement` times:

    - "binned": 1 if the two values lie in different bins, else 0;
    - "margin": 1 if they differ by more than `margin` times the query's value, else 0;
    - "continuous": their difference, in standard deviations of the collection's values.
    """

    form: Literal["binned", "margin", "continuous"] = "continuous"
    shift: float = 1.0
    replacement: float = 1.0
    binning: Binning = "ten"
    margin: float = 0.025

    def matcher(self, songs: Sequences) -> "EditMatcher":
        return EditMatcher(songs, self)


class EditMatcher:
    def __init__(self, songs: Sequences, settings: EditDistance) -> None:
        self._settings = settings
        self._bins = Bins.over(songs.values, settings.binning) if settings.form == "binned" else None
        self._songs = Sequences(self._symbols(songs.values), songs.first)
        spread = float(songs.values.std()) if settings.form == "continuous" and len(songs.values) else 0.0
        self._replacement = settings.replacement / (spread or 1.0)

    def distances(self, query: Floats) -> Floats:
        return self._best_fits(self._symbols(query), self._songs)[0]

    def worst(self, query: Floats) -> float:
        return self._settings.shift * len(query)

    def places(self, query: Floats, melodies: Longs) -> Longs:
        query, chosen = self._symbols(query), [self._songs[melody] for melody in melodies]
        ends = self._best_fits(query, _joined(chosen))[1]
        # Read backwards from where the best fit ends, the same search finds where it starts.
        backwards = _joined([values[:end][::-1] for values, end in zip(chosen, ends, strict=True)])
        return np.stack([ends - self._best_fits(query[::-1], backwards)[1], ends], axis=1).astype(np.intp)

    def _symbols(self, values: Floats) -> Floats:
        return self._bins.of(values) if self._bins else values

    def _best_fits(self, query: Floats, songs: Sequences) -> tuple[Floats, Ints]:
        settings, lengths = self._settings, np.diff(songs.first)
        margin = settings.margin if settings.form == "margin" else 0.0
        distances, ends = np.full(len(songs), self.worst(query), np.float32), np.zeros(len(songs), np.int32)
        _fit_query(
            np.array(query, np.float32),
            np.asarray(margin * np.abs(query) + 1e-5, np.float32),
            settings.form == "continuous",
            np.float32(settings.shift),
            np.float32(self._replacement),
            songs.values,
            np.array(songs.first, np.int32),
            np.argsort(-lengths),
            np.empty((len(query) + 3, _LANES), np.float32),
            distances,
            ends,
        )
        return distances, ends


def _joined(sequences: list[Floats]) -> Sequences:
    return Sequences(np.concatenate(sequences), np.cumsum([0, *map(len, sequences)], dtype=np.int32))


@kernel
def _fit_query(
    query: Floats,
    tolerance: Floats,
    continuous: bool,
    shift: np.float32,
    replacement: np.float32,
    values: Floats,
    first: Ints,
    longest_first: Longs,
    scratch: Floats,
    distances: Floats,
    ends: Ints,
) -> None:
    """Lower each melody's distance to the least of D[len(query), j], and set its end to the first such j, where

    D[0, j] = 0, D[i, 0] = i * shift, and
    D[i, j] = min(D[i - 1, j] + shift, D[i, j - 1] + shift, D[i - 1, j - 1] + cost(query[i - 1], melody[j - 1])).

    `scratch` holds one column of D, then the diagonal neighbours and the melodies' current values, for each lane.
    """
    rows = len(query)
    diagonal, current = scratch[rows + 1], scratch[rows + 2]
    for block in range(0, len(longest_first), _LANES):
        melodies = longest_first[block : block + _LANES]
        lanes = len(melodies)
        for i in range(rows + 1):
            for lane in range(lanes):
                scratch[i, lane] = i * shift
        for j in range(first[melodies[0] + 1] - first[melodies[0]]):
            while first[melodies[lanes - 1]] + j >= first[melodies[lanes - 1] + 1]:
                lanes -= 1
            for lane in range(lanes):
                current[lane] = values[first[melodies[lane]] + j]
                diagonal[lane] = 0
            for i in range(rows):
                wanted, allowed = query[i], tolerance[i]
                for lane in range(lanes):
                    difference = abs(wanted - current[lane])
                    cost = replacement * (difference if continuous else np.float32(difference > allowed))
                    left = scratch[i + 1, lane]
                    scratch[i + 1, lane] = min(diagonal[lane] + cost, min(left, scratch[i, lane]) + shift)
                    diagonal[lane] = left
            for lane in range(lanes):
                if scratch[rows, lane] < distances[melodies[lane]]:
                    distances[melodies[lane]] = scratch[rows, lane]
                    ends[melodies[lane]] = j + 1
