"""Pitch curves as voices and whistles, and the things that rooms and microphones do to them."""

import numpy as np
from numpy.typing import NDArray

from bench.training.singer import FRAMES_PER_SECOND, smoothed, wander
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Bools, Doubles
from humdex.music.jit import kernel
from humdex.music.units import hertz_of

_TIMBRE_STEP_HZ = 20


def hertz(semitones: NDArray[np.floating]) -> Doubles:
    return np.asarray(hertz_of(semitones), np.float64)


def per_sample(per_frame: NDArray[np.floating]) -> Doubles:
    samples = len(per_frame) * SAMPLE_RATE_HZ // FRAMES_PER_SECOND
    frames = np.arange(samples) * FRAMES_PER_SECOND / SAMPLE_RATE_HZ
    return np.asarray(np.interp(frames, np.arange(len(per_frame)), per_frame))


def rms(signal: Doubles) -> float:
    return float(np.sqrt(np.mean(signal**2))) + 1e-12


def mixed(signal: Doubles, other: Doubles, decibels_below: float) -> Doubles:
    other = np.resize(other, len(signal))
    return np.asarray(signal + other * rms(signal) / rms(other) * 10 ** (-decibels_below / 20))


def _quick_fft_size(samples: int) -> int:
    return min(factor << ((samples - 1) // factor).bit_length() for factor in (2, 6, 10))


def filtered(signal: Doubles, gains: NDArray[np.floating]) -> Doubles:
    """`gains` are evenly spaced from 0 Hz to half the sample rate."""
    size = _quick_fft_size(len(signal))
    spectrum = np.fft.rfft(signal, size)
    spectrum *= np.interp(np.linspace(0, 1, len(spectrum)), np.linspace(0, 1, len(gains)), gains)
    return np.fft.irfft(spectrum)[: len(signal)]


def noise(rng: np.random.Generator, samples: int, colour: float = 1) -> Doubles:
    """Colour 0 is white, 1 is pink and 2 is brown."""
    return filtered(rng.normal(size=samples), np.maximum(np.linspace(0, SAMPLE_RATE_HZ / 2, 600), 20) ** (-colour / 2))


@kernel
def _harmonics(hz: Doubles, timbres: Doubles, timbre_at: Doubles, harmonic_gains: Doubles) -> Doubles:
    signal, phase = np.zeros(len(hz)), 0.0
    for i in range(len(hz)):
        phase += 2 * np.pi * hz[i] / SAMPLE_RATE_HZ
        row, blend = int(timbre_at[i]), timbre_at[i] % 1
        twice_cosine, sine, previous = 2 * np.cos(phase), np.sin(phase), 0.0
        for h in range(min(len(harmonic_gains), int(0.48 * SAMPLE_RATE_HZ / hz[i]))):
            step = int((h + 1) * hz[i] / _TIMBRE_STEP_HZ)
            signal[i] += sine * harmonic_gains[h] * (timbres[row, step] * (1 - blend) + timbres[row + 1, step] * blend)
            sine, previous = twice_cosine * sine - previous, sine
    return signal


def _envelope(rng: np.random.Generator, voiced: Bools) -> Doubles:
    swell = 10 ** (wander(rng, len(voiced), rng.uniform(6, 25)) * rng.uniform(1, 7) / 20)
    return per_sample(smoothed(voiced.astype(np.float64), rng.uniform(0.3, 1)) * swell)


def voice(rng: np.random.Generator, semitones: NDArray[np.floating], voiced: Bools) -> Doubles:
    """A hum or changing vowels, with breath, roughness and consonants."""
    hz = per_sample(hertz(semitones))
    hz *= 1 + wander(rng, len(hz), 80) * rng.uniform(0, 0.012)
    grid = np.arange(0, SAMPLE_RATE_HZ / 2, _TIMBRE_STEP_HZ)
    vowels = len(semitones) // 15 + 2
    centres = rng.uniform([250, 800, 2200], [900, 2300, 3400], (vowels, 3))[..., None]
    formants = 1 / (1 + ((grid - centres) / rng.uniform(60, 220, centres.shape)) ** 2)
    timbres = 10 ** ((formants * rng.uniform(0.4, 1, centres.shape)).sum(axis=1) * rng.uniform(0, 32) / 20)
    timbres /= timbres[:, :60].mean(axis=1, keepdims=True)
    gains = np.arange(1, 31) ** -rng.uniform(0.6, 3.2) * 10 ** (rng.normal(0, 3, 30) / 20)
    signal = _harmonics(hz, timbres, np.linspace(0, vowels - 1.001, len(hz)), gains)
    if rng.random() < 0.2:  # a rough voice alternates its periods
        signal *= 1 + rng.uniform(0, 0.2) * np.sin(np.pi * np.cumsum(hz) / SAMPLE_RATE_HZ)
    signal = mixed(signal, filtered(noise(rng, len(hz)), timbres[0]), rng.uniform(8, 40)) * _envelope(rng, voiced)
    signal *= (hz / hz.mean()) ** rng.uniform(0, 3.5)  # people sing their low notes far more quietly
    puffs = ~voiced & (wander(rng, len(voiced), 4) > 0.3)
    return mixed(signal, noise(rng, len(hz), rng.uniform(-1, 2.5)) * per_sample(puffs * 1.0), rng.uniform(8, 40))


def whistle(rng: np.random.Generator, semitones: NDArray[np.floating], voiced: Bools) -> Doubles:
    hz = per_sample(hertz(semitones))
    phase = 2 * np.pi * np.cumsum(hz) / SAMPLE_RATE_HZ
    overtone = np.sin(2 * phase) * (hz < SAMPLE_RATE_HZ / 4) * 10 ** rng.uniform(-4, -1)
    return np.asarray((np.sin(phase) + overtone) * _envelope(rng, voiced))


def reverberated(rng: np.random.Generator, signal: Doubles, decay_seconds: float, direct_db: float) -> Doubles:
    """The echo falls by 60 dB in `decay_seconds`, and the direct sound is `direct_db` above all of it."""
    seconds = np.arange(int(decay_seconds * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
    response = rng.normal(size=len(seconds)) * 10 ** (-3 * seconds / decay_seconds)
    response[0] = np.sqrt(np.sum(response**2)) * 10 ** (direct_db / 20)
    size = _quick_fft_size(len(signal) + len(response))
    wet = np.fft.irfft(np.fft.rfft(signal, size) * np.fft.rfft(response, size))[: len(signal)]
    return np.asarray(wet * rms(signal) / rms(wet))


def mains(rng: np.random.Generator, samples: int) -> Doubles:
    phase = 2 * np.pi * rng.choice([50, 60]) * np.arange(SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    orders = np.arange(1, rng.integers(2, 12))
    gains = orders ** -rng.uniform(0.3, 1.5) * rng.uniform(0.3, 1, len(orders))
    return np.resize(gains @ np.sin(np.outer(orders, phase)), samples)


def clicks(rng: np.random.Generator, samples: int) -> Doubles:
    seconds = np.arange(int(SAMPLE_RATE_HZ * 60 / rng.uniform(50, 200))) / SAMPLE_RATE_HZ
    band = abs(np.linspace(0, SAMPLE_RATE_HZ / 2, 100) - rng.uniform(1500, 4000)) < rng.choice([400, 800, 6000])
    tone = filtered(rng.normal(size=len(seconds)), band * 1.0)
    if rng.random() < 0.45:
        tone = np.sin(2 * np.pi * rng.uniform(600, 3000) * seconds)
    return np.roll(np.resize(tone * np.exp(-seconds / rng.uniform(0.002, 0.012)), samples), rng.integers(samples))


def cough(rng: np.random.Generator) -> Doubles:
    """Half a second: a burst of noise with a short, falling, voiced tail."""
    frames = FRAMES_PER_SECOND // 2
    tail = voice(rng, rng.uniform(50, 62) - np.linspace(0, 9, frames), np.arange(frames) < 12)
    burst = mixed(noise(rng, len(tail), rng.uniform(0.3, 1.5)), tail, rng.uniform(0, 10))
    return np.asarray(burst * np.exp(-np.arange(len(burst)) / (0.1 * SAMPLE_RATE_HZ)))
