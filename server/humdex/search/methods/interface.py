"""The interface that every search method has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

from humdex.music.arrays import Bools, Floats
from humdex.music.melody import MelodyTable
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
    tune: int  # hits that hold one tune share this: the `melody` of the best of them


def best_confidence(hits: Sequence[Hit]) -> float:
    return max((hit.confidence for hit in hits), default=0.0)


def with_odds(hits: Sequence[Hit], odds: float) -> list[Hit]:
    """The same hits, for a query that was only so likely to be the right way to hear a clip."""
    factor = odds / (1 - best_confidence(hits) * (1 - odds))
    return [replace(hit, confidence=min(hit.confidence * factor, 1.0)) for hit in hits]


class Method(ABC):
    """Made once for an index, then called from many threads."""

    needs_tempo = False

    @abstractmethod
    def rank(self, query: Query, limit: int, allowed: Bools | None = None) -> list[Hit]:
        """Up to `limit` hits, best first and one to a song. Raises Refusal if the method cannot use the query.

        `allowed` has a value for each song. Those that are false take no place, and are not rivals for confidence.
        """

    def has_enough(self, query: Query) -> bool | None:
        """Whether a recording holds all that the method will use, or None if more always helps."""
        return None

    def warm_up(self, query: Query, one_song: MelodyTable) -> None:
        """Loads the method's kernels. One with large tables uses `one_song`, so that only its users pay for them."""
        self.rank(query, 1)
