"""Tunes with a backing, in plain tones. This shares nothing with the simulator that trains the melody network."""

import numpy as np

from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.demo.generated_hum import generate_hum
from humdex.music.units import hertz_of


def played(semitones, onsets, lengths, seconds, decay_seconds=0.8):
    samples = np.zeros(seconds * SAMPLE_RATE_HZ, np.float32)
    for pitch, onset, length in zip(semitones, onsets, lengths, strict=True):
        room = samples[int(onset * SAMPLE_RATE_HZ) :][: int(length * SAMPLE_RATE_HZ)]
        age, hertz = np.arange(len(room)) / SAMPLE_RATE_HZ, hertz_of(float(pitch))
        tone = sum(
            np.sin(2 * np.pi * order * hertz * age) / order**1.5 for order in range(1, 7) if order * hertz < 5500
        )
        room += 0.1 * tone * np.exp(-age / decay_seconds) * np.minimum(age[::-1] * 50, 1) * np.minimum(age * 200, 1)
    return samples


def lead(melody, seconds):
    return played(melody.semitones, melody.onset_seconds, melody.duration_seconds, seconds)


def over_bass(melody, seconds=12, bass_gain=1.5):
    """The bass is the louder of the two."""
    bass = melody[::2]
    lengths = np.diff(bass.onset_seconds, append=bass.onset_seconds[-1] + 1)
    pitches = 40 + (bass.semitones + 5 * (np.arange(len(bass)) % 2)) % 12
    return lead(melody, seconds) + bass_gain * played(pitches, bass.onset_seconds, lengths, seconds)


def in_harmony(melody, seconds=12):
    """Four equal voices, with a major chord under each note."""
    chords = np.array([(0, -5, -8, -24), (0, -4, -9, -16), (0, -3, -7, -19)])[np.arange(len(melody)) % 3]
    return sum(
        played(melody.semitones + steps, melody.onset_seconds, melody.duration_seconds, seconds) for steps in chords.T
    )


def sung_with_band(melody, seconds=16, seed=0, silent_seconds=0):
    """A voice as loud as its band, which plays alone for the first `silent_seconds`."""
    rng, total = np.random.default_rng(seed), silent_seconds + seconds
    voice = generate_hum(melody, seconds=seconds, seed=seed, sample_rate_hz=SAMPLE_RATE_HZ)[: seconds * SAMPLE_RATE_HZ]
    beats = np.arange(0, total, 0.5)
    roots = np.repeat(rng.choice([48, 53, 55], len(beats)), 4)[: len(beats)]
    band = sum(played(roots + step, beats, np.full(len(beats), 0.45), total) for step in (-12, 0, 4, 7))
    band += 0.1 * rng.normal(size=len(band)) * np.exp(-(np.arange(len(band)) % (SAMPLE_RATE_HZ // 2)) / 300)
    band[silent_seconds * SAMPLE_RATE_HZ :][: len(voice)] += voice * band.std() / voice.std()
    return (0.5 * band / abs(band).max()).astype(np.float32)
