"""The spectrogram of audio that arrives piece by piece, with its noise floor."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from humdex.audio.candidates import BINS, FIRST_BIN, SAMPLE_RATE_HZ, WINDOW_SAMPLES, find_candidates
from humdex.music.arrays import Floats

FRAMES_PER_SECOND = 50
_HOP_SAMPLES = SAMPLE_RATE_HZ // FRAMES_PER_SECOND
_WINDOW = (np.hanning(WINDOW_SAMPLES) * 4).astype(np.float32)  # a full-scale sine reads 0 dB
_CACHED_FRAMES = 48  # transformed together, and few enough to stay in the processor's cache
_SILENCE_POWER = np.float32(1e-12)

# The floor of a frequency is its quietest block nearby. Mains hum and fans never leave it; a tune does.
_BLOCK_FRAMES = 10
_REACH_BLOCKS = 15
_SPILL_DB = 8  # resampling folds a little of a high hiss, such as the metronome's, into the range of a whistle


def _power(windows: Floats) -> Floats:
    """The power in each of the BINS, and then the most in any bin above them."""
    # Any scaling but the default keeps NumPy's transform in single precision, which is twice as fast.
    parts = np.fft.rfft(windows * _WINDOW, norm="forward").view(np.float32)
    parts *= parts
    power = parts[:, 0::2] + parts[:, 1::2]
    power[:, BINS] = power[:, BINS:].max(axis=1)
    return np.asarray(power[:, : BINS + 1])


def _decibels(power: Floats) -> Floats:
    level = power + _SILENCE_POWER
    np.log(level, out=level)
    level *= np.float32(10 / np.log(10))
    return level


@dataclass(frozen=True)
class Frames:
    """Consecutive frames: their candidate pitches, the features of each, and their loudness."""

    pitches: Floats  # (frames, CANDIDATES), 0 where there is none
    features: Floats  # (pitches that are not 0, FEATURES)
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
        complete_blocks = len(self._power) // _BLOCK_FRAMES
        settled_rows = max((complete_blocks - _REACH_BLOCKS) * _BLOCK_FRAMES, self._settled_rows)
        newly_settled = settled_rows - self._settled_rows
        self._settled_rows = min(settled_rows, _REACH_BLOCKS * _BLOCK_FRAMES)
        self._power = self._power[settled_rows - self._settled_rows :]
        return frames, newly_settled

    def _append(self, samples: Floats) -> None:
        self._samples = np.concatenate([self._samples, samples])
        if len(self._samples) >= WINDOW_SAMPLES:
            windows = sliding_window_view(self._samples, WINDOW_SAMPLES)[::_HOP_SAMPLES]
            pieces = (
                _power(windows[start : start + _CACHED_FRAMES]) for start in range(0, len(windows), _CACHED_FRAMES)
            )
            self._power = np.concatenate([self._power, *pieces])
            self._samples = self._samples[len(windows) * _HOP_SAMPLES :]

    def _describe(self) -> Frames:
        power, first = self._power, self._settled_rows
        blocks = len(power) // _BLOCK_FRAMES
        if blocks:
            block_db = _decibels(power[: blocks * _BLOCK_FRAMES].reshape(blocks, _BLOCK_FRAMES, -1).mean(axis=1))
        else:
            block_db = _decibels(np.zeros((1, BINS + 1), np.float32))
        reaches = [slice(max(block - _REACH_BLOCKS, 0), block + _REACH_BLOCKS + 1) for block in range(blocks + 1)]
        block_peak_db = block_db[:, FIRST_BIN:BINS].max(axis=1)
        block_of_frame = np.arange(first, len(power)) // _BLOCK_FRAMES
        floor_db = np.array([block_db[reach].min(axis=0) for reach in reaches])[block_of_frame]
        nearby_db = np.array([block_peak_db[reach].max() for reach in reaches])[block_of_frame]
        level_db = _decibels(power)
        np.maximum(floor_db, level_db[first:, BINS:] - _SPILL_DB, out=floor_db)
        pitches, features = find_candidates(level_db, floor_db, nearby_db, first)
        return Frames(pitches, features, _decibels(power[first:, FIRST_BIN:BINS].sum(axis=1)))
