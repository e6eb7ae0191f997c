"""How likely it is that a passage of some unrelated song is a given figure."""

import numpy as np

from humdex.music.arrays import Doubles, Longs
from humdex.search.typed.figure import Figure
from humdex.search.typed.note_bytes import Bytes

_SAMPLED_STEPS = 100_000
# How often melodies move by each interval modulo the octave, roughly, and in each direction.
_USUAL_STEPS = np.array([22, 6, 15, 5, 3, 6, 0.5, 5, 3.5, 7, 20, 7]) / 100
_USUAL_DIRECTIONS = np.array([42, 22, 36]) / 100
_WEIGHT_OF_THE_USUAL = 50  # in steps; it speaks for a collection that is too small to speak for itself
# Melodies share more than a chain of steps can know: their scale, and stock phrases.
_SHARE_OF_SURPRISE = 0.85
_ECHO_STEPS, _ECHO_CHANCE = 2, 0.5  # after steps that it has had before, a tune often goes on as it did then


class Chance:
    """A Markov chain of steps, counted in the collection."""

    def __init__(self, pitches: Bytes) -> None:
        places = np.arange(0, len(pitches) - 2, len(pitches) // _SAMPLED_STEPS + 1)
        intervals = np.diff(pitches[places + np.arange(3)[:, None]].astype(np.int64), axis=0)
        self._after_step = _transitions(intervals % 12, _USUAL_STEPS)
        self._after_direction = _transitions(np.sign(intervals) + 1, _USUAL_DIRECTIONS)

    def cost(self, figure: Figure) -> float:
        steps = figure.steps[1:]
        usual, after = (
            (_USUAL_DIRECTIONS, self._after_direction) if figure.is_contour else (_USUAL_STEPS, self._after_step)
        )
        chances = np.append(usual[steps[0]], after[steps[:-1], steps[1:]]).tolist()
        sequels: dict[tuple[int, ...], int] = {}
        listed = steps.tolist()
        for place in range(_ECHO_STEPS, len(listed)):
            lead_in = tuple(listed[place - _ECHO_STEPS : place])
            if sequels.get(lead_in) == listed[place]:
                chances[place] += _ECHO_CHANCE * (1 - chances[place])
            sequels[lead_in] = listed[place]
        return _SHARE_OF_SURPRISE * float(-np.log(chances).sum())


def _transitions(pairs: Longs, usual: Doubles) -> Doubles:
    """[step, next step] probabilities, from [2, pair] steps."""
    kinds = len(usual)
    counts = np.bincount(pairs[0] * kinds + pairs[1], minlength=kinds**2).reshape(kinds, kinds)
    weights = counts + _WEIGHT_OF_THE_USUAL * usual
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
