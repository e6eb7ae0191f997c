"""What one search method keeps in the index."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import faiss
from numpy.typing import NDArray


@dataclass(frozen=True)
class WindowSet:
    """A FAISS L1 index of window vectors, and the named arrays that lead from a vector back to the music.

    It is derived from the melodies alone, so it can always be made again without the MIDI files.
    """

    vectors: faiss.Index
    arrays: Mapping[str, NDArray[Any]]
