"""Random tunes from the rules of thumb of tonal melody. No real song goes into them."""

import numpy as np

from humdex.music.melody import Melody

_SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 2, 4, 7, 9], [0, 2, 3, 5, 7, 8, 11])
_SCALE_SHARES = (0.55, 0.15, 0.25, 0.05)
_STEPS = np.arange(-7, 8)
_STEP_SHARES = np.array([0.3, 0.1, 0.6, 1.5, 3, 10, 28, 22, 20, 7, 4.5, 1.6, 1, 0.2, 0.6])
# Figures that fill whole beats, in beats.
_FIGURES = (
    [1], [0.5, 0.5], [2], [1.5, 0.5], [0.75, 0.25], [0.5, 0.25, 0.25], [0.25, 0.25, 0.5],
    [0.25] * 4, [0.5, 1, 0.5], [1 / 3] * 3, [1, 0.5], [0.5, 1.5], [0.25, 0.75], [3],
)  # fmt: skip
_FIGURE_SHARES = np.array([6, 8, 1, 1.2, 1, 0.7, 0.5, 0.5, 0.6, 0.3, 0.5, 0.4, 0.2, 0.15])


def random_tune(rng: np.random.Generator, notes: int) -> Melody:
    """Phrases that mostly move by step, lean towards the tonic chord, echo each other and end on long notes."""
    scale = np.array(_SCALES[rng.choice(len(_SCALES), p=_SCALE_SHARES)])
    step_shares = _STEP_SHARES * rng.gamma(4, size=len(_STEPS)) * np.where(_STEPS, 1, rng.lognormal(0, 0.7))
    figure_shares = rng.dirichlet(_FIGURE_SHARES * 0.6)
    degrees = np.arange(-len(scale), 2 * len(scale) + 1)
    pitch_of = 12 * (degrees // len(scale)) + scale[degrees % len(scale)]
    appeal = np.exp(-0.5 * ((pitch_of - rng.uniform(0, 9)) / rng.uniform(3.5, 8)) ** 2)
    appeal *= np.where(np.isin(pitch_of % 12, [0, scale[2], 7]), 1.4, 1)
    moves = degrees[None, :] - degrees[:, None]
    chances = np.cumsum(np.where(abs(moves) <= 7, step_shares[np.clip(moves, -7, 7) + 7], 0) * appeal, axis=1)
    chances /= chances[:, -1:]

    phrases: list[tuple[list[int], list[float]]] = []
    degree, count = int(rng.choice(len(degrees), p=appeal / appeal.sum())), 0
    while count < notes:
        line: list[int] = []
        if phrases and rng.random() < 0.55:
            model, rhythm = phrases[-rng.integers(1, min(len(phrases), 2) + 1)]
            shift = int(rng.choice([0, 0, 0, -1, 1]))
            line = [min(max(d + shift, 0), len(degrees) - 1) for d in model[: rng.integers(len(model) + 1)]]
        else:
            figures = rng.choice(len(_FIGURES), rng.integers(2, 8), p=figure_shares)
            rhythm = [beats for figure in figures for beats in _FIGURES[figure]]
            rhythm.append(float(rng.choice([1, 1, 1.5, 2, 2, 3, 4, 6, 9])))
        for chance in rng.random(len(rhythm) - len(line)):
            line.append(int(chances[line[-1] if line else degree].searchsorted(chance)))
        degree, count = line[-1], count + len(line)
        phrases.append((line, rhythm))

    spacing = np.concatenate([rhythm for _, rhythm in phrases])[:notes]
    held = spacing * np.where(spacing >= 2, rng.choice([1, 1, 0.75, 0.5], notes), 1)
    onset = np.cumsum(spacing) - spacing
    beat_seconds = 0.31 * np.exp(rng.normal(0, 0.27)) * np.mean(1 / spacing)
    semitones = 60 + pitch_of[np.concatenate([line for line, _ in phrases])[:notes]]
    columns = (semitones, onset * beat_seconds, held * beat_seconds, onset, held)
    return Melody(*(column.astype(np.float32) for column in columns))
