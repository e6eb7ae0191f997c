"""A part's riff: the figure that it keeps coming back to, which people hum as they hum the tune."""

from typing import NamedTuple

import numpy as np

from humdex.formats.parts.figures import LONG, figures, statements
from humdex.formats.parts.passages import hummable
from humdex.music.arrays import Floats
from humdex.music.jit import kernel
from humdex.music.melody import Melody

_FEWEST_STATEMENTS = 3  # or two, if the first opens the song
_MOST_STATEMENTS_COUNTED = 8
# Enough for a hum that starts anywhere in the first statement. More makes the index larger.
_SECONDS, _FEWEST_NOTES, _MOST_NOTES = 13.0, 20, 48
# What each sign adds to a riff's salience, where each e-fold of statements adds 1.
_OPENS_THE_SONG = 2.0
_FOR_EACH_REPEAT = 0.25  # taken away: a figure that mostly repeats its note is a pulse
_FOR_EACH_LOG_ODDS = 0.2  # of the part's tunefulness
_CLEARLY_MORE = 0.3  # the figures of one riff score nearly alike, and the earliest is its beginning


class Riff(NamedTuple):
    salience: float
    melody: Melody


def riff_of(line: Melody, tunefulness: float, tune_entry_seconds: float, least_salience: float) -> Riff | None:
    """The first statements of the most salient figure of `line`. `tunefulness` is in log odds, against the tune's."""
    least_of_figure = least_salience - _FOR_EACH_LOG_ODDS * tunefulness
    if least_of_figure > np.log(_MOST_STATEMENTS_COUNTED) + _OPENS_THE_SONG * (
        line.onset_seconds[0] < tune_entry_seconds
    ):
        return None
    start, salience = _most_salient(line.semitones, line.onset_seconds, tune_entry_seconds)
    if start < 0 or salience < least_of_figure:
        return None
    length = int(np.searchsorted(line.onset_seconds, line.onset_seconds[start] + _SECONDS)) - start
    notes = slice(start, start + min(max(length, _FEWEST_NOTES), _MOST_NOTES))
    return Riff(salience + _FOR_EACH_LOG_ODDS * tunefulness, line[notes])


@kernel
def _most_salient(semitones: Floats, onset_seconds: Floats, tune_entry_seconds: float) -> tuple[int, float]:
    """The note at which that figure first starts, or -1, and its salience."""
    counts, is_hummable = statements(figures(semitones, LONG)), hummable(semitones, onset_seconds)
    best_start, best = -1, 0.0
    for start in range(len(counts)):
        opens = onset_seconds[start + LONG // 2] < tune_entry_seconds
        if is_hummable[start] and counts[start] + opens >= _FEWEST_STATEMENTS:
            salience = np.log(min(counts[start], _MOST_STATEMENTS_COUNTED)) + _OPENS_THE_SONG * opens
            for note in range(start, start + LONG):
                salience -= _FOR_EACH_REPEAT * (semitones[note] == semitones[note + 1])
            if best_start < 0 or salience > best + _CLEARLY_MORE:
                best_start, best = start, salience
    return best_start, best
