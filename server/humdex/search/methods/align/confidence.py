"""The probability that a song holds the hummed tune.

The passages compete with each other and with "none of these". The strength of that last rival comes from how well a
perfect song would fit this hum, how well the wrong ones do, and how many chances the collection gives them.
"""

import numpy as np

from humdex.music.arrays import Doubles, Floats, Longs
from humdex.search.methods.align.segments import Segments

TERMS = ("constant", "crowd", "unsung", "notes", "log_notes", "seconds", "log_collection", "tuneful")
SHARPNESS = "sharpness"


_CROWD_SHARE = 0.3  # far enough down the placements that a few copies of one tune do not reach it
# Both lie beyond what 199 in 200 confident right answers have. Nearer, they would turn poor singers away.
_PLAIN, _HOPELESS = 0.4, 9.3


def perfect_cost(hum: Segments, prices: Floats) -> float:
    """The cost of the cheapest division of the hum into notes, if every one of them were right."""
    costs = [0.0] + [np.inf] * len(prices)
    for cut, (row, most) in enumerate(zip(prices.tolist(), hum.most_pieces.tolist(), strict=True)):
        for pieces in range(1, most + 1):
            costs[cut + pieces] = min(costs[cut + pieces], costs[cut] + row[pieces - 1])
    return costs[-1]


def doubt_terms(hum: Segments, perfect: float, sorted_costs: Floats, collection_notes: int) -> Doubles:
    """All TERMS but the last. Their weighted sum is the log-odds that a passage with a score of 0 would have."""
    crowd = sorted_costs[int(_CROWD_SHARE * len(sorted_costs))] - perfect
    notes = float(hum.change.sum())
    unsung = perfect / 10  # high where the pitch slides as in speech, and never rests on a note
    return np.array(
        [1, crowd / 10, unsung, notes / 10, np.log(notes), hum.sounded_seconds[-1] / 10, np.log(collection_notes / 1e5)]
    )


def probabilities(log_odds: Doubles, tune: Longs) -> Doubles:
    """`log_odds` sets each passage against "none of these". Copies of a tune count once, and share its probability."""
    odds = np.exp(np.minimum(log_odds, 500))
    return np.asarray(odds[tune] / (1 + odds[np.unique(tune)].sum()))


def chance_of_a_tune(better_than_one_note: float, score_per_second: float) -> float:
    """Speech and a held note can fit the plainest song far better than the rest, which looks like evidence.

    But they fit it hardly better than they fit a single pitch, or worse than any singer fits the right song.
    """
    doubts = np.array([15 * (_PLAIN - better_than_one_note), 2 * (score_per_second - _HOPELESS)])
    return float(np.exp(-np.logaddexp(0, doubts).sum()))
