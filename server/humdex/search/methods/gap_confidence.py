"""Confidence for the papers' methods, which give only a distance to each song."""

from dataclasses import dataclass

import numpy as np

from humdex.music.arrays import Doubles

RIVALS = 10  # a method ranks at least this many songs, so that confidence does not depend on the limit
_FEWEST_STEPS = 4  # a query with fewer changes of pitch fits too many tunes to name one
_MOST_STEPS = 30  # the fit saw few longer queries


@dataclass(frozen=True)
class Evidence:
    """What a ranking says about its songs, best first.

    A misfit is a song's distance over that of a song which explains nothing: 0 is exact and 1 is no fit.
    """

    misfits: Doubles
    steps: int  # changes of pitch in the query
    songs: int  # in the collection

    def features(self) -> Doubles:
        """One row for each song."""
        misfits = np.minimum(self.misfits, 1.0)
        padded = np.pad(misfits, (0, RIVALS), "edge")  # rivals that a tiny collection lacks prove nothing
        best_other = np.where(np.arange(len(misfits)) == 0, padded[1], padded[0])
        # Chance differences between songs shrink with the square root of the query's length.
        length = np.sqrt(np.clip(self.steps, 1, _MOST_STEPS))
        lead = length * np.maximum(best_other - misfits, 0)
        columns = (
            1.0,
            length * misfits,
            lead,
            lead / np.sqrt(self.songs),  # a lead over few rivals is more often luck
            length * np.maximum(misfits - best_other, 0),
            length * (padded[RIVALS - 1] - misfits),
            np.log(length),
            np.log(self.songs),
        )
        return np.stack(np.broadcast_arrays(*columns), axis=1)

    def confidences(self, weights: tuple[float, ...]) -> Doubles:
        """A logistic model of the features, never rising down the ranking. bench/papers/fit_confidence.py fits it."""
        if self.steps < _FEWEST_STEPS or not len(self.misfits):
            return np.zeros(len(self.misfits))
        return np.minimum.accumulate(1 / (1 + np.exp(-self.features() @ weights)))
