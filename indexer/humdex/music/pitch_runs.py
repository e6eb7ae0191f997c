"""A melody's runs of changes of pitch, which survive another key, octave, tempo or rhythm."""

from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Longs

RUN_CHANGES = 6  # shorter runs are common to unrelated tunes, and longer ones seldom survive an arranger
_PLACE_VALUES = 12 ** np.arange(RUN_CHANGES)


class PitchRuns(NamedTuple):
    """Each array has one value for each run, in the melody's order."""

    code: Longs  # a number that only equal runs share
    from_note: Longs  # the note before its first change
    to_note: Longs  # the note after its last change


def pitch_runs(whole_semitones: Longs) -> PitchRuns:
    """Repeated notes are passed over, because versions differ most in those."""
    steps = (whole_semitones[1:] - whole_semitones[:-1]) % 12
    changes = np.flatnonzero(steps)
    if len(changes) < RUN_CHANGES:
        return PitchRuns(changes[:0], changes[:0], changes[:0])
    code = np.convolve(steps[changes], _PLACE_VALUES, "valid")
    return PitchRuns(code, changes[: len(code)], changes[RUN_CHANGES - 1 :] + 1)
