"""Lines drawn at random through a mix's likely pitches."""

from dataclasses import replace

import numpy as np

from humdex.audio.mix.melody_network import FRAMES_PER_SECOND
from humdex.audio.mix.notes import notes_of, tuning_of
from humdex.audio.mix.salience import Salience
from humdex.music.arrays import Longs
from humdex.music.melody import Melody

_PLAIN_LINES = 4  # the first are the likeliest line, in each of its forms
_FEWEST_NOTES = 6
_LOG_REST_BIAS, _LOG_REST_SPREAD = -1.0, 1.0
_REGISTER_SEMITONES = 4.0
_BRIEF_SECONDS = 0.13
_WIDEST_LEAP = 7


def lines_of(salience: Salience, count: int) -> list[Melody]:
    """The same audio always gives the same lines. Half lose their brief notes, and half their leaps of an octave."""
    rng, lines = np.random.default_rng(0), []
    frame_seconds = (np.arange(len(salience.rest)) + 0.1) / FRAMES_PER_SECOND
    note = notes_of(salience).onset_seconds.searchsorted(frame_seconds)
    keys = np.rint(salience.semitones - tuning_of(salience.semitones, salience.chance)).astype(np.intp)
    for number in range(count):
        line = notes_of(salience if number < _PLAIN_LINES else _perturbed(rng, salience, note, keys))
        if number & 2:
            line = line[line.duration_seconds > _BRIEF_SECONDS]
        if len(line) >= _FEWEST_NOTES:
            lines.append(_without_octave_leaps(line) if number & 1 else line)
    return lines


def _perturbed(rng: np.random.Generator, salience: Salience, note: Longs, keys: Longs) -> Salience:
    """Gumbel noise makes each key win as often as its chance. It lasts through each `note` of the best line."""
    chance = salience.chance * np.exp(rng.gumbel(size=(note[-1] + 1, 128)))[note[:, None], keys]
    chance *= (salience.chance.sum(axis=1) / chance.sum(axis=1))[:, None]
    rest = salience.rest * np.exp(rng.normal(rng.normal(_LOG_REST_BIAS, _LOG_REST_SPREAD), 0.7, note[-1] + 1))[note]
    if rng.random() < 0.5:  # keeping to one register follows an inner or a quiet voice
        weights = np.sqrt(salience.chance.ravel(), dtype=np.float64)
        centre = rng.choice(salience.semitones.ravel(), p=weights / weights.sum())
        chance *= np.exp(-0.5 * ((salience.semitones - centre) / _REGISTER_SEMITONES) ** 2) + 1e-4
        rest *= chance.sum() / salience.chance.sum()
    return salience._replace(chance=chance.astype(np.float32), rest=rest.astype(np.float32))


def _without_octave_leaps(line: Melody) -> Melody:
    steps = np.diff(line.semitones, prepend=line.semitones[0])
    octaves = np.cumsum(np.rint(steps / 12) * (abs(steps) > _WIDEST_LEAP))
    return replace(line, semitones=(line.semitones - 12 * octaves).astype(np.float32))
