"""What the pace of a hum says about a passage: against the song's own tempo, and against the user's metronome."""

import numpy as np

from humdex.music.arrays import Doubles
from humdex.music.jit import kernel

_FOLLOWS_THE_CLICK = 0.8  # the rest hum at their own pace, so a tempo never rules a song out
# Most people remember a song's tempo closely. But a file's tempo may be arbitrary, so any other stays possible.
_STRETCH_SIGMA, _LOOSE_SIGMA, _LOOSE_ODDS, _LEAST_ODDS = 0.2, 0.6, 0.15, 0.02


@kernel
def log_odds_of_stretch(stretch: Doubles) -> Doubles:
    """About 0 for a passage that would be hummed at the tempo of its file, and less for any other."""
    log_odds = np.empty_like(stretch)
    for p in range(len(stretch)):
        off = np.log(stretch[p])
        near, loose = np.exp(-0.5 * (off / _STRETCH_SIGMA) ** 2), np.exp(-0.5 * (off / _LOOSE_SIGMA) ** 2)
        log_odds[p] = np.log(near + _LOOSE_ODDS * loose + _LEAST_ODDS)
    return log_odds


def log_odds_of_tempo(hummed_bpm: Doubles, tempo_bpm: float, sigma_octaves: float) -> Doubles:
    """How much likelier a passage is for being hummed at the metronome's tempo, or at half or double it."""
    octaves = np.log2(np.maximum(hummed_bpm, 1) / tempo_bpm)
    off = (octaves - np.clip(np.rint(octaves), -2, 2)) / sigma_octaves
    density = np.exp(-0.5 * off**2) / (sigma_octaves * np.sqrt(2 * np.pi))
    return np.asarray(np.log(_FOLLOWS_THE_CLICK * density + 1 - _FOLLOWS_THE_CLICK))
