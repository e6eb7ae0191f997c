"""The interface that every search method has."""

from dataclasses import dataclass
from typing import Protocol

from humdex.music.arrays import Floats
from humdex.search.query import Query


@dataclass(frozen=True)
class Hit:
    """A song's best passage for a query.

    `query_seconds` and `song_seconds` pair up at least two moments, from the passage's start to its end.
    """

    melody: int  # a row of the index's MelodyTable
    distance: float
    confidence: float
    key_shift_semitones: float
    query_seconds: Floats
    song_seconds: Floats


class Method(Protocol):
    """Made once for an index, then called from many threads."""

    def rank(self, query: Query, limit: int) -> list[Hit]:
        """Up to `limit` hits, best first and one to a song. Raises Refusal if the method cannot use the query."""
