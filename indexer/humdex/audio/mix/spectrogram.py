"""The spectrogram of a mix on a scale of semitones, which is what the melody network sees."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Floats
from humdex.music.jit import between, f32, kernel
from humdex.music.units import hertz_of

Bytes = NDArray[np.uint8]

FRAMES_PER_SECOND = 50
HOP_SAMPLES = SAMPLE_RATE_HZ // FRAMES_PER_SECOND
BINS_PER_SEMITONE = 3
LOWEST_SEMITONES = 30  # 46 Hz
BINS = 83 * BINS_PER_SEMITONE  # up to 5,500 Hz
# The layers. A short window follows a voice's glides, and a long one parts the low notes of a chord.
LEVEL, SHORT_CONTRAST, LONG_CONTRAST = range(3)
LAYERS = 3

_FFT_SAMPLES = 1536
_WINDOWS = np.array(
    [np.pad(2 * np.hanning(_FFT_SAMPLES // 2), _FFT_SAMPLES // 4), np.hanning(_FFT_SAMPLES)], np.float32
)
_CACHED_FRAMES = 24  # transformed together, and few enough to stay in the processor's cache
_LOUDNESS_REACH_FRAMES = 100
_QUIETEST = 1e-6  # about -100 dB; a quieter passage is not turned up any further
_RANGE_DB, _CONTRAST_RANGE_DB, _LOWEST_CONTRAST_DB = 64, 40, -20


def _bands(half_width_semitones: float, least_half_width_hz: float) -> Floats:
    """(BINS, 2): where each bin's band starts and ends, in steps of the transform."""
    centre = hertz_of(LOWEST_SEMITONES + np.arange(BINS) / BINS_PER_SEMITONE)
    half_width = np.maximum(centre * (2 ** (half_width_semitones / 12) - 1), least_half_width_hz)
    edges = np.column_stack([centre - half_width, centre + half_width]) * _FFT_SAMPLES / SAMPLE_RATE_HZ + 0.5
    return np.asarray(edges.clip(1, _FFT_SAMPLES // 2), np.float32)


# Each bin's own band, and the surroundings against which it stands out.
_EDGES = np.concatenate([_bands(0.2, SAMPLE_RATE_HZ / _FFT_SAMPLES / 2), _bands(1.5, 70)])


@kernel
def _band_means(magnitudes: Floats, means: Floats) -> None:
    sums = np.zeros(magnitudes.shape[1] + 1)
    for row in range(len(magnitudes)):
        for step in range(magnitudes.shape[1]):
            sums[step + 1] = sums[step] + magnitudes[row, step]
        for band in range(len(_EDGES)):
            start, end = _EDGES[band, 0], _EDGES[band, 1]
            first, last = np.uint32(start), np.uint32(end)
            total = f32(sums[last] - sums[first])
            total += (end - f32(last)) * magnitudes[row, last] - (start - f32(first)) * magnitudes[row, first]
            means[row, band] = total / (end - start)


@kernel
def _layers(decibels: Floats) -> Bytes:
    layers = np.empty((len(decibels), LAYERS, BINS), np.uint8)
    for frame in range(len(decibels)):
        for b in range(BINS):
            layers[frame, LEVEL, b] = between(decibels[frame, 0, b] * f32(255 / _RANGE_DB), 0, 255)
        for window in range(len(_WINDOWS)):
            for b in range(BINS):
                contrast = decibels[frame, window, b] - decibels[frame, window, BINS + b] - f32(_LOWEST_CONTRAST_DB)
                layers[frame, SHORT_CONTRAST + window, b] = between(contrast * f32(255 / _CONTRAST_RANGE_DB), 0, 255)
    return layers


def spectrogram_of(samples: Floats) -> Bytes:
    """(frames, LAYERS, BINS). Levels are relative to the seconds around each frame, so gain changes nothing."""
    frames = len(samples) // HOP_SAMPLES
    heard = sliding_window_view(np.pad(samples, _FFT_SAMPLES // 2), _FFT_SAMPLES)[::HOP_SAMPLES][:frames, None]
    means = np.empty((frames, len(_WINDOWS), len(_EDGES)), np.float32)
    for start in range(0, frames, _CACHED_FRAMES):
        some = slice(start, start + _CACHED_FRAMES)
        # Any scaling but the default keeps NumPy's transform in single precision, which is twice as fast.
        magnitudes = np.asarray(abs(np.fft.rfft(heard[some] * _WINDOWS, norm="forward")), np.float32)
        _band_means(magnitudes.reshape(-1, magnitudes.shape[2]), means[some].reshape(-1, len(_EDGES)))
    means *= (200 / _usual_level(means[:, 0, :BINS]))[:, None, None]
    means += 1
    np.log(means, out=means)
    means *= np.float32(20 / np.log(10))
    return _layers(means)


def _usual_level(levels: Floats) -> Floats:
    """For each frame, that of the strongest bins in the frames around it. The bass, which varies most, is left out."""
    peaks = levels[:, BINS // 4 :].max(axis=1, initial=0).astype(np.float64)
    sums, frames = np.append(0, np.cumsum(peaks**2)), np.arange(len(peaks))
    first, end = (frames - _LOUDNESS_REACH_FRAMES).clip(0), (frames + _LOUDNESS_REACH_FRAMES).clip(max=len(peaks))
    return np.asarray(np.sqrt((sums[end] - sums[first]) / (end - first)) + _QUIETEST, np.float32)
