"""The likeliest line through a mix's salience, and that line as notes."""

import numpy as np

from humdex.audio.mix.melody_network import FRAMES_PER_SECOND
from humdex.audio.mix.salience import Salience
from humdex.audio.tracker import viterbi_path
from humdex.music.arrays import Floats
from humdex.music.melody import Melody

_VOICING_BIAS = 1.0  # in log-odds; higher keeps more of a quiet tune, and fills its rests with the backing
_LEAST_REST_CHANCE = 1e-3
_LEAP_SEMITONES = 0.6
_ONSET_CHANCE = 0.35  # more starts a repeated note
_ONSET_REACH_FRAMES = 2  # two signs of a new note that are this close are one
_FEWEST_FRAMES = 2
_NOMINAL_BEATS_PER_SECOND = 2  # a recording's beat is not tracked


def line_of(salience: Salience) -> Floats:
    """A pitch for each frame, or 0 in a rest."""
    odds = salience.chance / (salience.rest[:, None] + np.float32(_LEAST_REST_CHANCE))
    return viterbi_path(salience.semitones, np.log(odds) + np.float32(_VOICING_BIAS))


def tuning_of(semitones: Floats, weights: Floats) -> float:
    """How far the pitches lie above whole semitones, from -0.5 to 0.5."""
    return float(np.angle(np.sum(weights * np.exp(2j * np.pi * semitones))) / (2 * np.pi))


def notes_of(salience: Salience) -> Melody:
    """Pitches are whole semitones in the recording's own tuning."""
    line = line_of(salience)
    on_line = np.arange(len(line)), abs(salience.semitones - line[:, None]).argmin(axis=1)
    weight, onset = salience.chance[on_line] * (line > 0), salience.onset[on_line]
    tuning = tuning_of(line, weight)
    keys = np.rint(line - tuning) * (line > 0)

    changes = (np.diff(keys, prepend=-1) != 0) & (abs(np.diff(line, prepend=-1)) > _LEAP_SEMITONES / 4)
    changes |= abs(np.diff(line, prepend=-1)) > _LEAP_SEMITONES
    # A change of pitch outdoes the onsets beside it.
    strength = np.pad(np.where(changes, 2, onset), _ONSET_REACH_FRAMES)
    strongest = np.lib.stride_tricks.sliding_window_view(strength, 2 * _ONSET_REACH_FRAMES + 1).max(axis=1)
    starts = np.flatnonzero(changes | ((onset > _ONSET_CHANCE) & (onset == strongest)))
    frames = np.diff(starts, append=len(line))
    semitones = np.add.reduceat(weight * (line - tuning), starts) / (np.add.reduceat(weight, starts) + 1e-20)

    kept = (line[starts] > 0) & (frames >= _FEWEST_FRAMES)
    seconds = np.array([starts[kept], frames[kept]]) / FRAMES_PER_SECOND
    columns = (np.rint(semitones[kept]), *seconds, *seconds * _NOMINAL_BEATS_PER_SECOND)
    return Melody(*(column.astype(np.float32) for column in columns))
