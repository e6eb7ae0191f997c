"""What a studio does to a track: tone, rooms, echoes, chorus, distortion and compression."""

import numpy as np
from scipy import fft

from bench.training.singer import smoothed, wander
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Doubles, Floats

_RESPONSE_SAMPLES = 2 * SAMPLE_RATE_HZ
_SECONDS = np.arange(_RESPONSE_SAMPLES, dtype=np.float32) / SAMPLE_RATE_HZ
_BLOCK_SAMPLES = 240


def at_level(signal: Floats, decibels: float) -> Floats:
    """The level is that of the louder half, so that rests do not count."""
    power = np.mean(signal.reshape(-1, 10 * _BLOCK_SAMPLES) ** 2, axis=1)
    return signal * np.float32(10 ** (decibels / 20) / (np.sqrt(power[power >= power.mean() / 2].mean()) + 1e-9))


def _tone(rng: np.random.Generator, steps: int, low_hz: float, unevenness_db: float) -> Doubles:
    hz = np.linspace(10, SAMPLE_RATE_HZ / 2, steps)
    octaves = np.log2(hz / 500)
    bumps = np.interp(octaves, np.linspace(-4, 4, 12), rng.normal(0, unevenness_db, 12))
    return np.asarray(10 ** ((bumps + rng.normal(0.3, 1.5) * octaves) / 20) / np.sqrt(1 + (low_hz / hz) ** 4))


def produced(rng: np.random.Generator, signal: Floats, low_hz: float, direct_db: float, echo: bool = False) -> Floats:
    """With a tone of its own, nothing below `low_hz`, and a room that is `direct_db` below the sound itself."""
    tail = rng.standard_normal(_RESPONSE_SAMPLES, np.float32) * np.exp(
        -7 * _SECONDS / np.float32(rng.uniform(0.3, 2.4))
    )
    response = np.roll(tail, rng.integers(30, 500)) * np.float32(10 ** (-direct_db / 20) / np.sqrt(tail @ tail))
    response[0] += 1
    if echo:
        delay = int(rng.uniform(0.08, 0.45) * SAMPLE_RATE_HZ)
        response[delay : 4 * delay : delay] += rng.uniform(0.1, 0.4) ** np.arange(1, 4)
    size = fft.next_fast_len(len(signal) + _RESPONSE_SAMPLES // 2, real=True)
    spectrum, tone = fft.rfft(signal, size) * fft.rfft(response, size), _tone(rng, 1000, low_hz, rng.uniform(1, 4))
    spectrum *= np.repeat(tone.astype(np.float32), len(spectrum) // len(tone) + 1)[: len(spectrum)]
    return np.asarray(fft.irfft(spectrum, size)[: len(signal)])


def chorused(rng: np.random.Generator, signal: Floats) -> Floats:
    """With a copy whose pitch wavers, as in a pedal, a rotating speaker or a second player."""
    moments, width = np.arange(len(signal)), rng.uniform(0.08, 1) * SAMPLE_RATE_HZ
    delay = wander(rng, len(signal), width) * width * rng.uniform(0.002, 0.008) + rng.uniform(50, 300)
    return signal + np.interp(moments - delay, moments, signal).astype(np.float32) * np.float32(rng.uniform(0.4, 1))


def distorted(signal: Floats, drive: float) -> Floats:
    driven = signal * np.float32(drive / (signal.std() + 1e-12))
    return np.asarray(np.tanh(driven + 0.15) - np.tanh(0.15), np.float32)


def compressed(rng: np.random.Generator, signal: Floats) -> Floats:
    power = np.mean(signal.reshape(-1, _BLOCK_SAMPLES) ** 2, axis=1)
    gains = (smoothed(power, rng.uniform(1.5, 10)) + 0.05 * power.mean() + 1e-12) ** -rng.uniform(0.1, 0.4)
    blocks = np.arange(len(signal)) / _BLOCK_SAMPLES
    return np.asarray(signal * np.interp(blocks, np.arange(len(gains)), gains), np.float32)
