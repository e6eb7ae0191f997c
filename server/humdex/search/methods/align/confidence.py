"""The probability that a song holds the hummed tune.

The tunes compete with each other and with "none of these". As in speaker verification, the strength of that last rival
comes from a cohort: places that were shortlisted and are surely wrong, which show how well this hum fits by chance.
"""

import math

import numpy as np

from humdex.music.arrays import Doubles, Floats, Longs
from humdex.music.jit import kernel
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.versions import leaders_of

TERMS = (
    "constant", "best", "runner_up", "unsung", "notes", "log_notes", "log_aligned", "tuneful",
    "few_songs", "few_songs_best", "few_songs_notes",
)  # fmt: skip
SHARPNESS = "sharpness"

# The cohort's places, as shares of the way down those that were aligned: too far for a tune's versions to reach.
COHORT = np.array([0.35, 0.45, 0.55, 0.65])
_RUNNER_UP = 3  # the other tune, counting from 1, whose score shows how close chance comes
_MOST_TUNEFUL = 1.5
# Both lie beyond what 199 in 200 confident right answers have. Nearer, they would turn poor singers away.
_PLAIN, _HOPELESS = 0.35, 11.7
_PLAIN_SLOPE, _HOPELESS_SLOPE = 15, 2


@kernel
def perfect_cost(hum: Segments, prices: Floats) -> float:
    """The cost of the cheapest division of the hum into notes, if every one of them were right."""
    costs = np.full(len(prices) + 1, np.inf)
    costs[0] = 0
    for cut in range(len(prices)):
        for pieces in range(1, hum.most_pieces[cut] + 1):
            costs[cut + pieces] = min(costs[cut + pieces], costs[cut] + prices[cut, pieces - 1])
    return float(costs[-1])


def runner_up(leads: Doubles) -> float:
    return float(max([0, *sorted(leads.tolist(), reverse=True)[_RUNNER_UP:]]) / 10)


def terms_of(
    hum: Segments, perfect: float, leads: Doubles, path_cost: float, tuneful: float, places: int, songs: int
) -> Doubles:
    """TERMS, whose weighted sum is the log-odds of a passage that scores as the cohort does.

    `leads` says by how much each tune beats the cohort, and `path_cost` is the best tune's, above `perfect`.
    So many `places` were aligned, in so many `songs`. Among few songs, the best leads whatever was hummed. So there it
    counts for more how well it fits.
    """
    notes, few_songs = float(hum.change.sum()), songs**-0.5
    named = {
        "constant": 1,
        "best": path_cost / notes,
        "runner_up": runner_up(leads),
        "unsung": perfect / 10,  # high where the pitch slides as in speech, and never rests on a note
        "notes": notes / 10,
        "log_notes": math.log(notes),
        "log_aligned": math.log(places / 100),
        "tuneful": min(tuneful, _MOST_TUNEFUL),
        "few_songs": few_songs,
        "few_songs_best": few_songs * path_cost / notes,
        "few_songs_notes": few_songs * notes / 10,
    }
    return np.array([named[term] for term in TERMS])


def probabilities(log_odds: Doubles, tune: Longs) -> Doubles:
    """`log_odds` sets each passage against "none of these". A tune's versions count once, and share its probability."""
    odds = np.exp(np.minimum(log_odds, 500))
    return np.asarray(odds[tune] / (1 + odds[leaders_of(tune)].sum()))


def chance_of_a_tune(better_than_one_note: float, cost_per_second: float) -> float:
    """Speech and a held note can fit the plainest song far better than the rest, which looks like evidence.

    But they fit it hardly better than they fit a single pitch, or worse than any singer fits the right song.
    """
    against = np.array(
        [_PLAIN_SLOPE * (_PLAIN - better_than_one_note), _HOPELESS_SLOPE * (cost_per_second - _HOPELESS)]
    )
    return float(np.exp(-np.logaddexp(0, against).sum()))
