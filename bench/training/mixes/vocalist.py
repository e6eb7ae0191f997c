"""A simulated singer in a studio: a melody sung in time, to the syllables of a speaking voice."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from bench.training.mixes.speech import ENVELOPE_HZ, HOP_SAMPLES, Speech
from bench.training.singer import FRAMES_PER_SECOND, smoothed, sung_curve, wander
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.jit import f32, kernel
from humdex.music.units import hertz_of

_MOST_HARMONICS = 48
_STEP_HZ = float(ENVELOPE_HZ[1])
_NOISE_WINDOW = np.sqrt(np.hanning(2 * HOP_SAMPLES)).astype(np.float32)


class Notes(NamedTuple):
    """One line, timed in frames. Onsets increase."""

    semitones: Doubles
    onsets: Longs
    ends: Longs


class Take(NamedTuple):
    samples: Floats
    semitones: Doubles  # for each frame


@dataclass(frozen=True)
class Words:
    """For each frame, what the mouth does."""

    envelope_db: Floats
    voicing: Doubles
    gain: Doubles
    is_onset: Bools  # for each note: whether it starts a syllable


def words_for(rng: np.random.Generator, speech: Speech, notes: Notes, frames: int) -> Words:
    """Vowels are stretched to fill the notes, and consonants keep their own speed."""
    rests = notes.onsets[1:] - notes.ends[:-1]
    is_onset = np.append(True, (rests > 3) | (rng.random(len(rests)) > rng.choice([0.05, 0.15, 0.3, 0.6])))
    firsts = np.flatnonzero(is_onset)
    starts, ends = notes.onsets[firsts], notes.ends[np.append(firsts[1:], len(is_onset)) - 1]
    chosen = (rng.integers(len(speech.syllables)) + np.arange(len(firsts))) % len(speech.syllables)
    source, vowel_of, gain, diction = np.zeros(frames), np.zeros(frames, int), np.zeros(frames), rng.uniform(0.5, 1.2)
    for start, end, (first, vowel, last) in zip(starts, ends, speech.syllables[chosen], strict=True):
        attack = min(diction * (vowel - first), 0.35 * (end - start) + 1)
        release = min(diction * (last - vowel), 0.3 * (end - start))
        own = np.arange(max(round(start - 0.5 * attack), 0), min(end, frames))
        knots = [start - 0.5 * attack, start + 0.5 * attack, end - release, end]
        source[own] = np.interp(own, knots, [first, vowel - 0.7, min(vowel + rng.uniform(0, 1.5), last), last])
        vowel_of[own] = vowel
        gain[own] = 10 ** ((rng.normal(0, 2) + rng.normal(-2, 3) * np.linspace(0, 1, len(own))) / 20)
    whole, part = source.astype(int), (source % 1).astype(np.float32)
    envelope_db = speech.envelope_db[whole] * (1 - part[:, None]) + speech.envelope_db[whole + 1] * part[:, None]
    voicing = np.maximum(
        speech.voicing[whole] * (1 - part) + speech.voicing[whole + 1] * part, abs(source - vowel_of) < 1
    )
    envelope_db -= speech.envelope_db[vowel_of, 8:100].max(axis=1, keepdims=True)
    return Words(envelope_db, voicing, smoothed(gain, 0.5), is_onset)


def _curve(rng: np.random.Generator, notes: Notes, words: Words, flaws: float) -> Doubles:
    frames, count = len(words.gain), len(notes.onsets)
    lengths = np.diff(np.append(0, notes.onsets[1:]), append=max(frames, notes.onsets[-1] + 1))
    pitches = notes.semitones + flaws * (0.35 * rng.normal(size=count) + 0.3 * wander(rng, count, 6))
    flat = np.repeat(pitches, lengths)[:frames]
    curve = flat + (sung_curve(rng, pitches, lengths, flaws)[:frames] - flat) * rng.choice([0.3, 0.7, 1, 1, 1])
    # Singers slide into some notes and off the ends of phrases, and the pitch dips in a consonant.
    for onset, end, length, is_onset in zip(notes.onsets, notes.ends, lengths, words.is_onset, strict=True):
        if is_onset and rng.random() < 0.3:
            slide = curve[onset:end]
            slide -= rng.uniform(0.5, 3) * np.exp(
                -((np.arange(len(slide)) / rng.uniform(2, min(length / 3, 7) + 2)) ** 2)
            )
        if onset + length > end + 8 and rng.random() < 0.35:
            fall = curve[onset : end + 2][::-1]
            fall -= rng.uniform(0.5, 5) * np.exp(-np.arange(len(fall)) / rng.uniform(1.5, 4))
    curve -= smoothed(1 - words.voicing, 1) * (words.gain > 0.1) * rng.uniform(0, 2)
    age = np.arange(frames) - np.repeat(notes.onsets, lengths)[:frames]
    cycles = np.cumsum(rng.uniform(4.6, 6.6) + 0.4 * wander(rng, frames, 20)) / FRAMES_PER_SECOND
    depth = rng.choice([0, 0, 0.2, 0.5, 0.9]) * np.clip((age - rng.uniform(0, 20)) / 12, 0, 1)
    curve += smoothed(depth, 1.5) * np.sin(2 * np.pi * cycles)
    curve += smoothed(wander(rng, frames, 5), 1.5) * rng.uniform(0, 0.6) ** 2
    return np.asarray(curve + wander(rng, frames, 2) * rng.uniform(0.01, 0.1))


@kernel
def _harmonics(hz: Doubles, envelope: Floats, own_gains: Floats, roughness: float) -> Floats:
    """`hz` has a value for each sample, and `envelope` a row for each frame."""
    signal, gains = np.zeros(len(hz), np.float32), np.zeros((len(envelope) + 1, _MOST_HARMONICS), np.float32)
    for frame in range(len(envelope)):
        pitch = hz[frame * HOP_SAMPLES]
        for h in range(min(_MOST_HARMONICS, int(0.47 * SAMPLE_RATE_HZ / pitch))):
            gains[frame, h] = envelope[frame, int((h + 1) * pitch / _STEP_HZ + 0.5)] * own_gains[h]
    phase, rows = 0.0, np.zeros((3, HOP_SAMPLES), np.float32)
    twice_cosine, sine, previous = rows[0], rows[1], rows[2]
    for frame in range(len(envelope)):
        if gains[frame, 0] + gains[frame + 1, 0] < 1e-6:
            continue
        own, first_phase = signal[frame * HOP_SAMPLES :], phase
        for i in range(HOP_SAMPLES):
            phase += 2 * np.pi * hz[frame * HOP_SAMPLES + i] / SAMPLE_RATE_HZ
            twice_cosine[i], sine[i], previous[i] = 2 * np.cos(phase), np.sin(phase), 0
        for h in range(min(_MOST_HARMONICS, int(0.5 * SAMPLE_RATE_HZ / hz[frame * HOP_SAMPLES]))):
            gain, rise = gains[frame, h], (gains[frame + 1, h] - gains[frame, h]) / f32(HOP_SAMPLES)
            for i in range(HOP_SAMPLES):
                own[i] += sine[i] * (gain + rise * f32(i))
                sine[i], previous[i] = twice_cosine[i] * sine[i] - previous[i], sine[i]
        for i in range(HOP_SAMPLES if roughness else 0):  # a rough voice alternates its periods
            own[i] *= 1 + roughness * np.sin((first_phase + (phase - first_phase) * i / HOP_SAMPLES) / 2)
    return signal


def _noise(rng: np.random.Generator, envelope: Floats) -> Floats:
    white = rng.standard_normal((len(envelope), 2 * len(ENVELOPE_HZ)), np.float32).view(np.complex64)
    halves = fft.irfft(white * envelope) * _NOISE_WINDOW * np.float32(HOP_SAMPLES / 3)
    return np.asarray((halves[:, HOP_SAMPLES:] + np.roll(halves[:, :HOP_SAMPLES], -1, axis=0)).ravel())


def sung(rng: np.random.Generator, notes: Notes, words: Words, flaws: float) -> Take:
    """By a new singer, whose throat suits the height of the notes."""
    curve, frames = _curve(rng, notes, words, flaws), len(words.gain)
    throat = np.exp(rng.normal(0.012 * (np.median(notes.semitones) - 58), 0.08))
    steps = np.rint(np.arange(len(ENVELOPE_HZ)) / throat).astype(int).clip(max=len(ENVELOPE_HZ) - 1)
    octaves = np.log2(ENVELOPE_HZ.clip(100) / 500)
    colour_db = rng.normal(2, 3) * octaves + rng.uniform(0, 10) * np.exp(-(((ENVELOPE_HZ - 3000 * throat) / 600) ** 2))
    effort_db = np.outer(wander(rng, frames, 25) + (curve - curve.mean()) / 5, octaves + 1)
    envelope = np.exp((words.envelope_db[:, steps] + (colour_db + effort_db).astype(np.float32)) * np.float32(0.115))
    envelope *= (words.gain * 10 ** (wander(rng, frames, 3) * rng.uniform(0.2, 1.2) / 20))[:, None]

    hz = np.interp(np.arange(frames * HOP_SAMPLES) / HOP_SAMPLES, np.arange(frames), hertz_of(curve.clip(36, 92)))
    hz *= 1 + wander(rng, len(hz), 60) * rng.uniform(0, 0.1) ** 2
    own_gains = 10 ** (rng.normal(0, 1.5, _MOST_HARMONICS) / 20)
    own_gains[0] *= 10 ** (rng.normal(-1, 5) / 20)
    voicing = words.voicing[:, None].astype(np.float32)
    roughness = rng.uniform(0, 0.3) * (rng.random() < 0.15)
    samples = _harmonics(hz, envelope * voicing, own_gains.astype(np.float32), roughness)
    breath = (10 ** (rng.uniform(-32, -10) / 20) * (ENVELOPE_HZ / 1000) ** 0.8).clip(max=1).astype(np.float32)
    return Take(samples + _noise(rng, envelope * np.maximum(breath, 0.5 * (1 - voicing))), curve)
