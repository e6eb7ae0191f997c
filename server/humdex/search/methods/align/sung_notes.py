"""The collection's notes as they would be sung, in five bytes each beside their pitch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from humdex.indexer.windows.align.phrasing import TICKS_PER_SECOND, sung_line
from humdex.music.arrays import Doubles, Floats
from humdex.music.jit import Real, f32, inlined
from humdex.music.melody import MelodyTable

_FULL_PHRASING = 255


class SungNotes(NamedTuple):
    """`sung_line`, with a clock that wraps around. So only the time between two notes of one melody has a meaning."""

    edge_ticks: NDArray[np.int32]
    semitones: Floats
    phrasing_steps: NDArray[np.uint8]

    @classmethod
    def of(cls, melodies: MelodyTable) -> "SungNotes":
        line = sung_line(melodies)
        ticks = (line.edge_seconds * TICKS_PER_SECOND).astype(np.int64).astype(np.int32)
        return cls(ticks, line.semitones, np.rint(line.phrasing * _FULL_PHRASING).astype(np.uint8))

    def seconds(self, first: NDArray[Any], last: NDArray[Any]) -> Doubles:
        """From the onset of each `first` note to that of each `last`."""
        return np.asarray((self.edge_ticks[last] - self.edge_ticks[first]) / TICKS_PER_SECOND)


@inlined
def seconds_between(songs: SungNotes, first: int, last: int) -> float:
    """`SungNotes.seconds`, for a kernel."""
    return float(np.int32(songs.edge_ticks[last] - songs.edge_ticks[first]) / TICKS_PER_SECOND)


@inlined
def phrasing_of(songs: SungNotes, note: int) -> Real:
    return f32(songs.phrasing_steps[note]) / f32(_FULL_PHRASING)
