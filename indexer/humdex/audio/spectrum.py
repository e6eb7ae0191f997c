"""The spectrogram of audio that arrives piece by piece, with its noise floor."""

from dataclasses import dataclass

import numpy as np

from humdex.audio.candidates import BINS, BLOCK_FRAMES, FIRST_BIN, SAMPLE_RATE_HZ, WINDOW_SAMPLES, find_candidates
from humdex.music.arrays import Floats
from humdex.music.jit import Real, between, f32, kernel

FRAMES_PER_SECOND = 50
_HOP_SAMPLES = SAMPLE_RATE_HZ // FRAMES_PER_SECOND
_WINDOW = (np.hanning(WINDOW_SAMPLES) * 4).astype(np.float32)  # a full-scale sine reads 0 dB
_CACHED_FRAMES = 48  # transformed together, and few enough to stay in the processor's cache
_SILENCE_POWER = np.float32(1e-12)

# The floor of a frequency is its quietest block nearby. Mains hum and fans never leave it; a tune does.
_REACH_BLOCKS = 15


@kernel
def _windowed(samples: Floats, windows: Floats) -> Floats:
    for frame in range(len(windows)):
        heard = samples[frame * _HOP_SAMPLES :]
        for i in range(WINDOW_SAMPLES):
            windows[frame, i] = heard[i] * _WINDOW[i]
    return windows


@kernel
def _write_power(parts: Floats, power: Floats) -> None:
    """From real and imaginary parts in turn, the power in each of the BINS, and then the most in any bin above them."""
    for frame in range(len(parts)):
        for b in range(BINS):
            power[frame, b] = parts[frame, 2 * b] ** 2 + parts[frame, 2 * b + 1] ** 2
        most: Real = f32(0)
        for b in range(BINS, WINDOW_SAMPLES // 2 + 1):
            most = between(parts[frame, 2 * b] ** 2 + parts[frame, 2 * b + 1] ** 2, most, np.inf)
        power[frame, BINS] = most


@kernel
def _floor_and_ceiling(power: Floats) -> tuple[Floats, Floats]:
    """For each block, and for the unfinished one, each bin's power in the quietest and the loudest block nearby."""
    blocks = len(power) // BLOCK_FRAMES
    means = np.zeros((max(blocks, 1), BINS), np.float32)
    for frame in range(blocks * BLOCK_FRAMES):
        for b in range(BINS):
            means[frame // BLOCK_FRAMES, b] += power[frame, b] / f32(BLOCK_FRAMES)
    floor, ceiling = np.full((blocks + 1, BINS), np.inf, np.float32), np.zeros((blocks + 1, BINS), np.float32)
    for block in range(blocks + 1):
        low, high = floor[block], ceiling[block]
        for mean in means[max(block - _REACH_BLOCKS, 0) : block + _REACH_BLOCKS + 1]:
            for b in range(BINS):
                low[b] = mean[b] if mean[b] < low[b] else low[b]
                high[b] = mean[b] if mean[b] > high[b] else high[b]
    return floor, ceiling


def _decibels(power: Floats) -> Floats:
    level = power + _SILENCE_POWER
    np.log(level, out=level)
    level *= np.float32(10 / np.log(10))
    return level


@dataclass(frozen=True)
class Frames:
    """Consecutive frames: their candidates, the features of each, and their loudness."""

    traits: Floats  # (frames, CANDIDATES, TRAITS), 0 where there is no candidate
    features: Floats  # (candidates, FEATURES)
    loudness_db: Floats  # (frames,)


class Spectrum:
    """Keeps only the last few seconds: a frame is settled, and then forgotten, once its floor can no longer change."""

    def __init__(self) -> None:
        self._samples = np.zeros(WINDOW_SAMPLES // 2, np.float32)  # centres frame 0 on the first sample
        self._power = np.zeros((0, BINS + 1), np.float32)
        self._settled_rows = 0  # rows of _power that are only kept as the past of the others

    def feed(self, samples: Floats) -> tuple[Frames, int]:
        """Every frame that was not yet settled, and how many of the first are settled now."""
        self._append(samples)
        frames = self._describe()
        complete_blocks = len(self._power) // BLOCK_FRAMES
        settled_rows = max((complete_blocks - _REACH_BLOCKS) * BLOCK_FRAMES, self._settled_rows)
        newly_settled = settled_rows - self._settled_rows
        self._settled_rows = min(settled_rows, _REACH_BLOCKS * BLOCK_FRAMES)
        self._power = self._power[settled_rows - self._settled_rows :]
        return frames, newly_settled

    def _append(self, samples: Floats) -> None:
        self._samples = np.concatenate([self._samples, samples])
        frames = max((len(self._samples) - WINDOW_SAMPLES) // _HOP_SAMPLES + 1, 0)
        power, windows = (
            np.empty((frames, BINS + 1), np.float32),
            np.empty((_CACHED_FRAMES, WINDOW_SAMPLES), np.float32),
        )
        for start in range(0, frames, _CACHED_FRAMES):
            some = _windowed(self._samples[start * _HOP_SAMPLES :], windows[: frames - start])
            # Any scaling but the default keeps NumPy's transform in single precision, which is twice as fast.
            _write_power(np.fft.rfft(some, norm="forward").view(np.float32), power[start:])
        self._power = np.concatenate([self._power, power]) if len(self._power) else power
        self._samples = self._samples[frames * _HOP_SAMPLES :]

    def _describe(self) -> Frames:
        power, first = self._power, self._settled_rows
        floor, ceiling = _floor_and_ceiling(power)
        traits, features = find_candidates(_decibels(power), _decibels(floor), _decibels(ceiling), first)
        return Frames(traits, features, _decibels(power[first:, FIRST_BIN:BINS].sum(axis=1)))
