"""The usual measures of a ranking. Ranks count from 1, and a song that was not found has an infinite one."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean


def rank_of(paths_best_first: Iterable[str], answers: Container[str]) -> float:
    """The place of the first right answer."""
    return next((place for place, path in enumerate(paths_best_first, 1) if path in answers), math.inf)


@dataclass(frozen=True)
class Accuracy:
    """Shares are of all queries, refused ones included. Only `mean_rank` leaves out those not found."""

    queries: int
    top1: float
    top5: float
    top10: float
    mrr: float  # the mean of 1 / rank
    mean_rank: float | None
    not_found: int

    @classmethod
    def of(cls, ranks: Sequence[float]) -> "Accuracy":
        found = [rank for rank in ranks if rank < math.inf]
        top1, top5, top10 = (fmean(rank <= places for rank in ranks) for places in (1, 5, 10))
        mrr = fmean(1 / rank for rank in ranks)
        return cls(len(ranks), top1, top5, top10, mrr, fmean(found) if found else None, len(ranks) - len(found))
