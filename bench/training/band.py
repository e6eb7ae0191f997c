"""Made-up music, as a radio might play it behind a hum: a singer or a lead, chords, a bass and drums."""

import numpy as np

from bench.training import sound
from bench.training.singer import sing
from bench.training.tunes import random_tune
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Doubles

_MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_TABLE_SAMPLES = 512
_Note = tuple[float, float, float]  # semitones, onset seconds, duration seconds


def synthesised(rng: np.random.Generator, notes: list[_Note], samples: int) -> Doubles:
    """On one instrument, plucked or sustained, whose upper harmonics fade first."""
    orders = np.arange(1, 17)
    gains = orders ** -rng.choice([rng.uniform(0.5, 2.5), 9], p=[0.88, 0.12]) * 10 ** (
        rng.normal(0, 5, len(orders)) / 20
    )
    waves = gains[:, None] * np.sin(np.outer(orders, np.arange(_TABLE_SAMPLES)) * 2 * np.pi / _TABLE_SAMPLES)
    decay_seconds, attack_seconds = rng.choice([0.15, 0.4, 1, 10]), rng.choice([0.003, 0.01, 0.08])
    seconds = np.arange(samples) / SAMPLE_RATE_HZ
    envelope = np.minimum(seconds / attack_seconds, 1) * np.exp(-seconds / decay_seconds)
    brightness = np.exp(-seconds / decay_seconds)
    cycles_at_1_hz = seconds + rng.choice([0, 0, 0.0003]) * np.sin(2 * np.pi * rng.uniform(4, 7) * seconds)
    chorus, detuning = rng.choice([0, 0.4, 0.8]), rng.uniform(1.002, 1.012)
    part = np.zeros(samples)
    for semitones, onset, duration in notes:
        room = part[int(onset * SAMPLE_RATE_HZ) :][: int((duration + 0.05) * SAMPLE_RATE_HZ)]
        hz, count = float(sound.hertz(np.array(semitones + rng.normal(0, 0.04)))), len(room)
        steps = cycles_at_1_hz[:count] * hz * _TABLE_SAMPLES
        place = steps.astype(int) % _TABLE_SAMPLES
        upper = waves[2 : int(SAMPLE_RATE_HZ / 2 / hz)].sum(axis=0)
        tone = waves[:2].sum(axis=0)[place] + upper[place] * brightness[:count]
        if chorus:  # a second string or player, slightly out of tune
            tone += chorus * waves[:3].sum(axis=0)[(steps * detuning).astype(int) % _TABLE_SAMPLES]
        room += tone * envelope[:count] * np.minimum(seconds[:count][::-1] / 0.05, 1) * rng.uniform(0.6, 1)
    return part


def _drums(rng: np.random.Generator, beat_seconds: float, samples: int) -> Doubles:
    eighth = int(beat_seconds / 2 * SAMPLE_RATE_HZ)
    seconds = np.arange(eighth) / SAMPLE_RATE_HZ
    kick = np.sin(2 * np.pi * np.cumsum(rng.uniform(45, 80) * (1 + np.exp(-seconds / 0.03))) / SAMPLE_RATE_HZ)
    snare = sound.mixed(np.sin(2 * np.pi * rng.uniform(150, 260) * seconds), sound.noise(rng, eighth, 0.5), -3) / 2
    kit = np.array([kick, snare, rng.normal(0, 0.15, eighth)]) * np.exp(-seconds / rng.uniform(0.02, 0.12, (3, 1)))
    return np.resize((rng.random((8, 3)) < [0.35, 0.25, 0.8]) @ kit, samples)


def song(rng: np.random.Generator, samples: int) -> Doubles:
    key, beat_seconds = rng.uniform(0, 12), rng.uniform(0.35, 0.8)
    roots = rng.integers(0, 6, int(samples / SAMPLE_RATE_HZ / beat_seconds / 4) + 1)
    triads = key + _MAJOR_SCALE[(roots[:, None] + np.arange(0, 5, 2)) % 7]

    def accompaniment(lowest: float, tones: int, in_turn: bool) -> Doubles:
        beats = rng.choice([0.5, 1] if in_turn else [0.5, 1, 2, 4])
        notes = [
            (lowest + (tone - lowest) % 12, beat * beat_seconds, beats * beat_seconds * (2 if in_turn else 0.9))
            for beat in np.arange(0, 4 * len(roots), beats)
            for tone in (rng.permutation(triads[int(beat // 4)])[:1] if in_turn else triads[int(beat // 4), :tones])
        ]
        return synthesised(rng, notes, samples)

    def singer() -> Doubles:
        part = sing(rng, random_tune(rng, 24))
        return np.resize(sound.voice(rng, part.semitones + rng.uniform(52, 73), part.voiced), samples)

    def lead() -> Doubles:
        tune = random_tune(rng, 30)
        pitches = tune.semitones + key + rng.choice([-12, 0, 0, 12])
        return synthesised(rng, list(zip(pitches, tune.onset_seconds, tune.duration_seconds, strict=True)), samples)

    music = accompaniment(rng.uniform(46, 64), 3, in_turn=rng.random() < 0.3)
    music /= sound.rms(music)
    for chance, decibels, part in (
        (0.75, 4, singer),
        (0.3, 0, lead),
        (0.75, 0, lambda: accompaniment(rng.uniform(28, 46), 1, in_turn=False)),
        (0.5, -3, lambda: accompaniment(rng.uniform(52, 72), 3, in_turn=rng.random() < 0.5)),
        (0.6, -3, lambda: _drums(rng, beat_seconds, samples)),
    ):
        if rng.random() < chance:
            signal = part()
            music += signal / sound.rms(signal) * 10 ** (rng.normal(decibels, 5) / 20)
    return sound.reverberated(rng, music, rng.uniform(0.3, 1.5), rng.uniform(-3, 18))
