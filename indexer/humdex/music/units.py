"""Pitch in semitones, in hertz and by name."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Values = TypeVar("Values", float, NDArray[Any])

A4_HZ, A4_SEMITONES = 440, 69
_NOTE_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")


def semitones_of(hertz: Values) -> Values:
    semitones: Values = A4_SEMITONES + 12 * np.log2(hertz / A4_HZ)
    return semitones


def hertz_of(semitones: Values) -> Values:
    hertz: Values = A4_HZ * 2 ** ((semitones - A4_SEMITONES) / 12)
    return hertz


def note_name(semitones: float) -> str:
    """As in C4 for middle C."""
    octave, step = divmod(round(semitones), 12)
    return f"{_NOTE_NAMES[step]}{octave - 1}"
