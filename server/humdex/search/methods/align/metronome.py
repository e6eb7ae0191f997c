"""What the user's metronome says about a passage."""

import numpy as np

from humdex.music.arrays import Doubles

_FOLLOWS_THE_CLICK = 0.8  # the rest hum at their own pace, so a tempo never rules a song out


def log_odds_of_tempo(hummed_bpm: Doubles, tempo_bpm: float | None, doubt_octaves: float) -> Doubles:
    """How much likelier a passage is for being hummed at the metronome's tempo, or at half or double it."""
    if tempo_bpm is None:
        return np.zeros_like(hummed_bpm)
    octaves = np.log2(np.maximum(hummed_bpm, 1) / tempo_bpm)
    off = (octaves - np.clip(np.rint(octaves), -2, 2)) / doubt_octaves
    density = np.exp(-0.5 * off**2) / (doubt_octaves * np.sqrt(2 * np.pi))
    return np.asarray(np.log(_FOLLOWS_THE_CLICK * density + 1 - _FOLLOWS_THE_CLICK))
