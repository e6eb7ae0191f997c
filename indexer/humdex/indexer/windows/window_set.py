"""What one search method keeps in the index."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import faiss
from numpy.typing import NDArray

from humdex.music.arrays import Ints


@dataclass(frozen=True)
class WindowSet:
    """A FAISS index for window vectors, and named arrays, such as those that lead from a vector back to the music.

    It is derived from the melodies alone, so it can always be made again without the MIDI files.
    """

    vectors: faiss.Index
    arrays: Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class EarlierWindows:
    """What an update may copy instead of cutting again: the last generation's windows, of the current revision.

    `melody` has, for each melody of the new table, its number in the earlier one, or -1 if it has to be cut.
    A song's melodies are all carried over, in order, or none is. Songs may change places, and one may be taken twice.
    """

    windows: WindowSet  # read-only
    first_note: Ints  # of the earlier table
    melody: Ints
