"""The whistling paper's view of a melody: its frequencies or its durations, normalised, and perhaps put in bins."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from humdex.music.arrays import Floats, Ints, Longs
from humdex.music.units import A4_HZ, A4_SEMITONES

Feature = Literal["frequency", "duration"]
Normalisation = Literal["min-max", "log-average", "relative", "contour"]
Binning = Literal["ten", "log"]

# How far a logarithm may move and still be "the same" in a contour: half a semitone, or a fifth of the length.
_SAME_WITHIN = {"frequency": np.log(2) / 24, "duration": np.log(1.2)}
_OUTLIER_PERCENT = 0.5  # left out at each end of the bins' range, or one wild leap would widen every bin


class Notes(Protocol):
    @property
    def semitones(self) -> Floats: ...
    @property
    def duration_seconds(self) -> Floats: ...


@dataclass(frozen=True)
class Sequences:
    """Sequence `m` is `values[first[m] : first[m + 1]]`."""

    values: Floats
    first: Ints

    def __len__(self) -> int:
        return len(self.first) - 1

    def __getitem__(self, sequence: int) -> Floats:
        return self.values[self.first[sequence] : self.first[sequence + 1]]


def notes_per_value(normalisation: Normalisation) -> int:
    """Value `i` of a sequence describes this many notes, from note `i` on."""
    return 2 if normalisation in ("relative", "contour") else 1


def normalise(notes: Notes, first_note: Ints, feature: Feature, normalisation: Normalisation) -> Sequences:
    """Each melody's frequencies in hertz or durations in milliseconds, normalised within that melody."""
    if feature == "frequency":
        logs = (notes.semitones - np.float32(A4_SEMITONES)) * np.float32(np.log(2) / 12) + np.float32(np.log(A4_HZ))
    else:
        logs = np.log(np.maximum(1000 * notes.duration_seconds, 2))  # 2 ms keeps the mean logarithm above zero
    starts, lengths = first_note[:-1], np.diff(first_note)
    if normalisation == "min-max":
        values = np.exp(logs)
        lowest, highest = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        spread = np.maximum(highest - lowest, 1e-3)
        return Sequences((values - lowest.repeat(lengths)) / spread.repeat(lengths), first_note)
    if normalisation == "log-average":
        means = np.add.reduceat(logs, starts, dtype=np.float64) / lengths
        return Sequences(logs / means.astype(np.float32).repeat(lengths), first_note)
    steps = np.delete(np.diff(logs), first_note[1:-1] - 1)
    if normalisation == "contour":
        steps = np.sign(steps) * (np.abs(steps) > _SAME_WITHIN[feature])
    return Sequences(steps, np.subtract(first_note, np.arange(len(first_note)), dtype=np.int32))


@dataclass(frozen=True)
class Bins:
    """Bins of equal width, shared by a collection and its queries. The outer two take whatever lies beyond."""

    lowest: float
    width: float
    count: int

    @classmethod
    def over(cls, values: Floats, binning: Binning) -> "Bins":
        """Ten bins, or as many as the binary logarithm of the number of distinct values, and at least three."""
        if not len(values):
            return cls(0.0, 1.0, 1)
        ordered = np.sort(values)
        outliers = int(len(ordered) * _OUTLIER_PERCENT / 100)
        lowest, highest = float(ordered[outliers]), float(ordered[-1 - outliers])
        distinct = 1 + np.count_nonzero(np.diff(np.rint(ordered * 1e3)))
        count = 10 if binning == "ten" else max(round(np.log2(distinct)), 3)
        return cls(lowest, max(highest - lowest, 1e-6) / count, count)

    def of(self, values: Floats) -> Floats:
        """The number of each value's bin."""
        # Without the nudge, rounding would scatter equal intervals that lie on an edge over two bins.
        return np.clip(np.floor((values - self.lowest) / self.width + 1e-3), 0, self.count - 1).astype(np.float32)


class Matcher(Protocol):
    """A distance from a query's sequence to each of a collection's."""

    def distances(self, query: Floats) -> Floats:
        """One for each melody."""

    def worst(self, query: Floats) -> float:
        """The distance to a melody that explains none of the query."""

    def places(self, query: Floats, melodies: Longs) -> Longs:
        """Where the query fits in each of `melodies`: rows of its first value and the one after its last."""
