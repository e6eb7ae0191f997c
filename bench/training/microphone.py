"""What microphones, their processing and telephone lines do to a sound, in simulation."""

import numpy as np

from bench.training import sound
from bench.training.singer import smoothed, wander
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Doubles

_HZ = np.linspace(1, SAMPLE_RATE_HZ / 2, 600)
_HOP_SAMPLES = 120


def coloured(rng: np.random.Generator, signal: Doubles, low_hz: float, steepness: float, high_hz: float) -> Doubles:
    """Uneven by a few decibels, and falling by 6 dB an octave below `low_hz` for each unit of `steepness`."""
    uneven = 10 ** (wander(rng, len(_HZ), rng.uniform(15, 80)) * rng.uniform(0, 4) / 20)
    return sound.filtered(
        signal, uneven / np.sqrt((1 + (low_hz / _HZ) ** (2 * steepness)) * (1 + (_HZ / high_hz) ** 80))
    )


def band_limited(signal: Doubles, high_hz: float) -> Doubles:
    return sound.filtered(signal, (high_hz > _HZ) * 1.0)


def _short_spectra(signal: Doubles) -> np.ndarray:
    halves = np.pad(signal, (_HOP_SAMPLES, _HOP_SAMPLES + -len(signal) % _HOP_SAMPLES)).reshape(-1, _HOP_SAMPLES)
    return np.fft.rfft(np.hstack([halves[:-1], halves[1:]]) * np.sqrt(np.hanning(2 * _HOP_SAMPLES)))


def _overlapped(spectra: np.ndarray, samples: int) -> Doubles:
    frames = np.fft.irfft(spectra) * np.sqrt(np.hanning(2 * _HOP_SAMPLES))
    return np.asarray((frames[:-1, _HOP_SAMPLES:] + frames[1:, :_HOP_SAMPLES]).ravel()[:samples])


def coded(rng: np.random.Generator, signal: Doubles) -> Doubles:
    """A speech codec's error follows the spectrum's envelope, and so fills the gaps between harmonics."""
    spectra = _short_spectra(signal)
    blur = np.exp(-abs(np.subtract.outer(*[np.arange(spectra.shape[1])] * 2)) / rng.uniform(1, 4))
    error = (abs(spectra) @ blur) * _short_spectra(rng.normal(size=len(signal)))
    return sound.mixed(signal, _overlapped(error, len(signal)), rng.uniform(6, 22))


def noise_suppressed(rng: np.random.Generator, signal: Doubles) -> Doubles:
    """Spectral subtraction, which leaves brief stray tones where the noise was."""
    spectra = _short_spectra(signal)
    noise = np.percentile(abs(spectra), 15, axis=0) * rng.uniform(1, 4)
    gains = np.maximum(1 - noise / (abs(spectra) + 1e-12), 10 ** rng.uniform(-2, -0.5))
    return _overlapped(spectra * gains, len(signal))


def gain_controlled(rng: np.random.Generator, signal: Doubles) -> Doubles:
    """Quiet stretches are turned up, and their noise with them."""
    power = np.resize(signal**2, (len(signal) // _HOP_SAMPLES + 1, _HOP_SAMPLES)).mean(axis=1)
    level = smoothed(power, rng.uniform(4, 40)) + power.mean() * 10 ** rng.uniform(-3, -1)
    gains = level ** -rng.uniform(0.25, 0.5)
    return np.asarray(signal * np.interp(np.arange(len(signal)) / _HOP_SAMPLES, np.arange(len(gains)), gains))


def quantised(rng: np.random.Generator, signal: Doubles) -> Doubles:
    """To 8 bits, in even steps or in a telephone's logarithmic ones."""
    signal = signal / abs(signal).max() * rng.uniform(0.2, 1)
    if rng.random() < 0.4:
        return np.asarray(np.rint(signal * 127) / 127)
    return np.asarray(np.sign(signal) * np.expm1(np.rint(np.log1p(255 * abs(signal)) * 23) / 23) / 255)
