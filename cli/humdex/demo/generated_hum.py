"""An imperfect hum of a melody, as audio: for the demo, the page's example, tests and benchmarks."""

import io
import wave
from dataclasses import dataclass

import numpy as np

from humdex.music.arrays import Doubles, Floats
from humdex.music.melody import Melody
from humdex.music.units import hertz_of

HUM_RATE_HZ = 16_000
_CONTROL_RATE_HZ = 500
_HARMONIC_LEVELS = (1.0, 0.5, 0.22, 0.12, 0.05, 0.03)


@dataclass(frozen=True)
class _Singer:
    """The faults of an ordinary untrained voice. Each random fault is a standard deviation."""

    middle_semitones: tuple[float, float] = (49.0, 63.0)  # from a man's voice to a woman's
    tempo_ratio: tuple[float, float] = (0.85, 1.15)
    mistuning_semitones: float = 0.22
    drift_semitones: float = 0.06  # added up from note to note
    length_error: float = 0.08
    beat_error_seconds: float = 0.015  # replaces length_error when there is a metronome
    scoop_semitones: float = 0.6
    vibrato_semitones: float = 0.15
    vibrato_hz: float = 5.5
    glide_seconds: float = 0.04
    gap_seconds: float = 0.06
    noise_level: float = 0.003


def generate_hum(
    melody: Melody,
    *,
    seed: int = 0,
    seconds: float | None = 10.0,
    start_seconds: float = 0.0,
    tempo_bpm: float | None = None,
    lead_seconds: float = 0.3,
    sample_rate_hz: int = HUM_RATE_HZ,
) -> Floats:
    """Mono samples of someone humming `melody` from `start_seconds`, in their own key and a little out of tune.

    The first note comes after `lead_seconds`. The clip lasts `seconds`, or less if the melody ends sooner; None hums
    to the end. With `tempo_bpm` the singer follows a metronome; without, their tempo is their own and wanders.
    """
    singer, random = _Singer(), np.random.default_rng(seed)
    notes = melody[melody.onset_seconds >= start_seconds]
    if not len(notes):
        raise ValueError(f"the melody has no note after {start_seconds} s")
    onsets, ends = (times + lead_seconds for times in _timing(notes, tempo_bpm, singer, random))
    clip_seconds = min(ends[-1] + 0.2, seconds or np.inf)
    pitches = notes.semitones + random.normal(0, singer.mistuning_semitones, len(notes))
    pitches += np.cumsum(random.normal(0, singer.drift_semitones, len(notes)))
    pitches += random.uniform(*singer.middle_semitones) - np.median(pitches[: 1 + np.sum(ends < clip_seconds)])

    times = np.arange(0, clip_seconds, 1 / _CONTROL_RATE_HZ)
    note = np.maximum(np.searchsorted(onsets, times, side="right") - 1, 0)
    age_seconds = times - onsets[note]
    glide = np.hanning(2 * round(singer.glide_seconds * _CONTROL_RATE_HZ) + 1)
    semitones = np.convolve(np.pad(pitches[note], len(glide) // 2, "edge"), glide / glide.sum(), "valid")
    semitones -= singer.scoop_semitones * np.exp(-np.abs(age_seconds) / singer.glide_seconds)
    semitones += singer.vibrato_semitones * np.sin(2 * np.pi * singer.vibrato_hz * times)
    level = np.clip(np.minimum(age_seconds, ends[note] - times) / 0.02, 0, 1) * random.uniform(0.6, 1, len(notes))[note]

    sample_times = np.arange(round(clip_seconds * sample_rate_hz)) / sample_rate_hz
    frequency_hz = np.interp(sample_times, times, hertz_of(semitones))
    phase = 2 * np.pi * np.cumsum(frequency_hz) / sample_rate_hz
    voice = sum(weight * np.sin(harmonic * phase) for harmonic, weight in enumerate(_HARMONIC_LEVELS, 1))
    noise = random.normal(0, singer.noise_level, len(phase))
    return np.asarray(0.25 * voice * np.interp(sample_times, times, level) + noise, np.float32)


def _timing(
    notes: Melody, tempo_bpm: float | None, singer: _Singer, random: np.random.Generator
) -> tuple[Doubles, Doubles]:
    """When each note is begun and let go, in seconds from the first."""
    if tempo_bpm is None:
        written = np.diff(notes.onset_seconds, append=notes.onset_seconds[-1] + notes.duration_seconds[-1])
        slots = written / random.uniform(*singer.tempo_ratio) * random.lognormal(0, singer.length_error, len(notes))
        held = notes.duration_seconds / written
    else:
        written = np.diff(notes.onset_beats, append=notes.onset_beats[-1] + notes.duration_beats[-1])
        slots = written * 60 / tempo_bpm
        lateness = np.diff(random.normal(0, singer.beat_error_seconds, len(notes)), prepend=0)
        slots = np.maximum(slots + lateness, slots / 2)
        held = notes.duration_beats / written
    onsets = np.cumsum(slots) - slots
    return onsets, onsets + np.minimum(slots * held, np.maximum(slots - singer.gap_seconds, 0.7 * slots))


def wav_bytes(samples: Floats, sample_rate_hz: int = HUM_RATE_HZ) -> bytes:
    """Mono samples as a 16-bit WAV file."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, sample_rate_hz, len(samples), "NONE", ""))
        writer.writeframes((np.clip(samples, -1, 1) * 32767).astype(np.int16).tobytes())
    return file.getvalue()
