"""A simulated singer: a melody to the pitch curve that a person of random skill might produce.

The sizes of the errors follow those of real hums once aligned to their songs, with a longer tail of poor singers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.melody import Melody

FRAMES_PER_SECOND = 50


@dataclass(frozen=True)
class Performance:
    """The pitch of every frame, whether it sounds, and the frame of each note's start and of the last one's end."""

    semitones: Floats
    voiced: Bools
    note_frames: Longs


def smoothed(values: NDArray[np.floating], width: float) -> Doubles:
    """A Gaussian blur with a standard deviation of `width` samples."""
    reach = int(3 * width) + 1
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    padded = np.concatenate([np.full(reach, values[0]), values, np.full(reach, values[-1])])
    return np.convolve(padded, bell / bell.sum(), "valid")


def wander(rng: np.random.Generator, length: int, width: float) -> Doubles:
    """Noise of about unit size that takes `width` samples to change."""
    knots = rng.normal(size=int(length / width) + 2)
    return np.interp(np.arange(length) / width, np.arange(len(knots)), knots)


def _sung_pitches(rng: np.random.Generator, written: Floats, lengths: Doubles, flaws: float) -> Doubles:
    """`lengths` are in typical notes."""
    count, brief, long = len(written), lengths < 1, lengths > 2
    intervals = np.diff(written, prepend=written[0]).astype(np.float64)
    slips = rng.normal(size=count) * flaws * (0.12 + 0.05 * abs(intervals))
    lost_key = (rng.random(count) < 0.04 * flaws) * rng.normal(0, 1.8, count)
    pitches = np.cumsum(intervals * np.clip(1 - flaws * rng.normal(0.06, 0.11), 0.45, 1.25) + slips + lost_key)
    pitches += rng.normal(size=count) * flaws * np.where(brief, 0.45, 0.28)
    pitches += (rng.random(count) < rng.choice([0, 0.01, 0.02, 0.06])) * rng.choice([-3, -2, -2, -1, 1, 2, 2, 3], count)
    pitches += np.cumsum(np.roll(long, 1) * (rng.random(count) < 0.12 * flaws) * rng.normal(0, 2.5, count))
    # A brief note often stops short of its pitch, between it and its neighbours.
    neighbours = (np.roll(pitches, 1) + np.roll(pitches, -1)) / 2
    pitches += (neighbours - pitches) * brief * rng.random(count) * rng.choice([0, 0.1, 0.3, 0.7])
    dropped = brief & (rng.random(count) < rng.choice([0, 0, 0.05, 0.25]))
    return np.where(dropped, np.roll(pitches, rng.choice([-1, 1])), pitches)


def _sung_seconds(rng: np.random.Generator, written: Doubles, typical: float) -> Doubles:
    """Most people keep a beat, so an onset that comes late shortens the note after it. Few hold a long note in full."""
    count, looseness = len(written), rng.lognormal(-0.7, 0.7)
    seconds = typical * (written / typical) ** (1 + min(looseness, 1.5) * rng.uniform(-0.15, 0.08))
    patience = typical * rng.uniform(1.2, rng.choice([2.5, 4, 8])) * rng.lognormal(0, 0.1, count)
    seconds = np.where(seconds > patience, 2 * patience - patience**2 / seconds, seconds)
    seconds *= np.exp(min(looseness, 2.5) * (0.11 * rng.normal(size=count) + 0.06 * wander(rng, count, 10)))
    seconds += np.diff(rng.normal(0, rng.uniform(0.005, 0.03), count + 1))
    hesitates = rng.random(count) < looseness * np.where(written > 2 * typical, 0.2, 0.015)
    return np.asarray(seconds + hesitates * rng.uniform(0.1, 0.6, count))


def _frames_of(lengths: Longs) -> tuple[Longs, Longs, Longs]:
    """For each frame of notes with these lengths: its note, the frames since that began, and those until it ends."""
    note = np.repeat(np.arange(len(lengths)), lengths)
    age = np.arange(len(note)) - (np.cumsum(lengths) - lengths)[note]
    return note, age, lengths[note] - age


def sung_curve(rng: np.random.Generator, pitches: Doubles, lengths: Longs, flaws: float) -> Doubles:
    """Notes of so many frames, joined by glides, with ornaments, scoops, sags and vibrato."""
    count, (note, age, left) = len(pitches), _frames_of(lengths)
    ornament = (rng.random(count) < rng.choice([0, 0.03, 0.12])) * rng.choice([-3, -2, -1, 2], count)
    curve = smoothed(pitches[note] + ornament[note] * (left < 0.4 * lengths[note]), rng.uniform(0.4, 3.2))
    scoops = rng.normal(-0.7, 1, count) * rng.uniform(0, 1.8)
    curve += scoops[note] * np.exp(-age / rng.uniform(1, 5))
    sags = rng.normal(-0.6, 0.8, count) * rng.uniform(0, 1.5)
    curve += sags[note] * np.exp(-left / rng.uniform(1, 5))
    vibrato = np.sin(np.arange(len(note)) * 2 * np.pi * rng.uniform(4.5, 7) / FRAMES_PER_SECOND)
    curve += vibrato * rng.uniform(0, 0.8) ** 2 * np.minimum(age / 15, 1) + wander(rng, len(note), 5) * 0.15 * flaws
    return curve


def sing(rng: np.random.Generator, melody: Melody) -> Performance:
    """The curve is centred on 0 semitones."""
    count = len(melody)
    written = np.append(np.diff(melody.onset_seconds), melody.duration_seconds[-1]).astype(np.float64)
    typical = float(1 / np.mean(1 / written))
    flaws = float(np.exp(rng.normal(-0.85, 0.65)))
    pitches = _sung_pitches(rng, melody.semitones, written / typical, flaws)
    lengths = np.maximum(np.rint(_sung_seconds(rng, written, typical) * FRAMES_PER_SECOND), 3).astype(np.int64)
    note_frames = np.concatenate([[0], np.cumsum(lengths)])
    note, age, left = _frames_of(lengths)
    curve = sung_curve(rng, pitches, lengths, flaws)

    consonants = (rng.random(count) < rng.random()) * rng.uniform(0, rng.uniform(2, 8), count)
    breathes = rng.random(count) < np.where(written > 2 * typical, 0.7, 0.03)
    rests = np.maximum(
        lengths * (1 - melody.duration_seconds / written), breathes * lengths * rng.uniform(0.2, 0.6, count)
    )
    gaps = np.minimum(np.maximum(consonants, rests), 0.7 * lengths)
    after_breath = np.roll(gaps > 8, 1) & (rng.random(count) < 0.25)
    curve -= (after_breath * rng.uniform(1, 6, count))[note] * np.exp(-age / 4)
    strays = (rng.random(count) < rng.choice([0, 0.005, 0.04])) * rng.choice([-12, -7, -5, 5, 7, 9, 12], count)
    curve += strays[note] * (age < rng.integers(5, 25))
    return Performance((curve - curve.mean()).astype(np.float32), left > gaps[note], note_frames)


def speak(rng: np.random.Generator, seconds: float) -> Floats:
    """The pitch of speech, 0 where there is none: short syllables that glide, on a line that sinks."""
    frames = np.arange(int(seconds * FRAMES_PER_SECOND))
    syllable = np.cumsum(np.isin(frames, np.cumsum(rng.integers(6, 16, len(frames)))))
    age = frames - np.searchsorted(syllable, syllable)
    accents, glides = rng.normal(size=(2, syllable[-1] + 1))[:, syllable]
    tune = smoothed(accents + glides * age * rng.uniform(0, 0.15), 1.5) - 2 * (frames / rng.uniform(80, 250) % 1)
    voiced = (age >= rng.integers(0, 5, syllable[-1] + 1)[syllable]) & (wander(rng, len(frames), 25) > -1.4)
    return np.asarray((52 + tune * rng.lognormal(-0.1, 0.5)) * voiced, np.float32)
