"""Whether the drum channel holds drums. Files from before General MIDI, and many editors, use it like any other."""

import numpy as np

from humdex.formats.midi.clock import Clock
from humdex.music.arrays import Longs

DRUM_CHANNEL = 9

_KITS = {0, 1, 8, 16, 24, 25, 32, 40, 48, 56, 127}  # the programs that choose a drum kit
_HIGHEST_KIT_KEY = 51  # kick, snare, toms, hi-hat, crash and ride lie at or below it
_MAJOR_SCALES = np.array([np.roll([1, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0, 1], tonic) for tonic in range(12)])
# Looser bounds rescue more tunes, and take more congas and bongos for one.
_MOST_KIT_SHARE = 0.4
_MOST_REPEATS = 0.65
_FEWEST_KEYS = 4
_LEAST_IN_SCALE = 0.85
_SHORTEST_SECONDS = 0.11
_FEWEST_NOTES_ON_A_KIT, _LEAST_STEPS_ON_A_KIT = 16, 0.25


def is_pitched_music(keys: Longs, onset_ticks: Longs, end_ticks: Longs, program: int, clock: Clock) -> bool:
    """Whether the notes are held, keep to a scale, and either ask for an instrument or move by step."""
    if np.count_nonzero(keys <= _HIGHEST_KIT_KEY) > _MOST_KIT_SHARE * len(keys):
        return False
    in_scale = (_MAJOR_SCALES @ np.bincount(keys % 12, minlength=12)).max() / len(keys)
    held_seconds = np.median(clock.seconds(end_ticks) - clock.seconds(onset_ticks))
    if len(np.unique(keys)) < _FEWEST_KEYS or in_scale < _LEAST_IN_SCALE or held_seconds < _SHORTEST_SECONDS:
        return False
    moves = np.abs(np.diff(keys))
    if (moves == 0).mean() > _MOST_REPEATS:
        return False
    steps = (moves[moves > 0] <= 2).mean()
    return program not in _KITS or bool(len(keys) >= _FEWEST_NOTES_ON_A_KIT and steps >= _LEAST_STEPS_ON_A_KIT)
