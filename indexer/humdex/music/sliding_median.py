"""A median filter, which smooths a pitch curve and keeps its steps."""

import numpy as np

from humdex.music.arrays import Floats
from humdex.music.jit import inlined, kernel


@inlined
def _mirrored(index: int, count: int) -> int:
    return max(min(abs(index), 2 * count - 2 - index, count - 1), 0)


@kernel
def sliding_median(values: Floats, reach: int) -> Floats:
    """The median of each value and the `reach` values on each side of it, the ends being mirrored."""
    count = len(values)
    medians, ordered = np.empty_like(values), np.full(2 * reach + 1, values[0], np.float32)
    for entering in range(-reach, count + reach):
        leaving = entering - len(ordered)
        old = values[0] if leaving < -reach else values[_mirrored(leaving, count)]
        new = values[_mirrored(entering, count)]
        place = 0
        while ordered[place] != old:
            place += 1
        while place and ordered[place - 1] > new:
            ordered[place] = ordered[place - 1]
            place -= 1
        while place < 2 * reach and ordered[place + 1] < new:
            ordered[place] = ordered[place + 1]
            place += 1
        ordered[place] = new
        if entering >= reach:
            medians[entering - reach] = ordered[reach]
    return medians
