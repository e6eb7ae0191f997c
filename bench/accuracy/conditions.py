"""What singers do, applied to a real recording. Rooms and microphones are in `microphones`.

SoX shifts and stretches the recording itself. Only the cough and the hiss come from the pitch tracker's simulator.
"""

from collections.abc import Callable

import numpy as np

from bench.accuracy.microphones import noisy, sox
from bench.training import sound
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Doubles
from humdex.music.pitch_track import PitchTrack
from humdex.music.units import hertz_of

Condition = Callable[[np.random.Generator, Doubles, PitchTrack], Doubles]

_LOWEST_WHISTLE, _HIGHEST_WHISTLE = 72.9, 108.9  # 550 and 4,400 Hz
_WANDERING_SECONDS, _STEADY_SECONDS = 30, 3


def _held(track: PitchTrack) -> Doubles:
    sounding = np.flatnonzero(track.semitones)
    return np.interp(np.arange(len(track.semitones)), sounding, track.semitones[sounding])


def _quiet(rng: np.random.Generator, signal: Doubles, track: PitchTrack) -> Doubles:
    """Peaks at -50 dBFS in 16 bits."""
    return np.asarray(np.rint(signal / abs(signal).max() * 104 + rng.normal(0, 0.5, len(signal))) / 32768)


def _after(lead: Doubles, rng: np.random.Generator, signal: Doubles, silent_seconds: float) -> Doubles:
    hiss = sound.noise(rng, int(silent_seconds * SAMPLE_RATE_HZ))
    return np.concatenate(
        [lead * 2 * sound.rms(signal) / sound.rms(lead), hiss * 0.01 * sound.rms(signal) / sound.rms(hiss), signal]
    )


def _sample_at(frame: int, track: PitchTrack) -> int:
    return round(frame / track.frames_per_second * SAMPLE_RATE_HZ)


def _whistled(rng: np.random.Generator, signal: Doubles, track: PitchTrack) -> Doubles:
    """A sine with the hum's own curve and loudness, anywhere in a whistler's range, and pink noise 25 dB below."""
    curve, frames = _held(track), np.arange(len(track.semitones))
    low, high = np.percentile(curve, [2, 98])
    curve += _LOWEST_WHISTLE - low + rng.random() * max(_HIGHEST_WHISTLE - _LOWEST_WHISTLE - (high - low), 0)
    level = (track.semitones > 0) * 10 ** ((0 if track.loudness_db is None else track.loudness_db) / 20)
    moments = np.arange(len(signal)) / SAMPLE_RATE_HZ * track.frames_per_second
    hertz = hertz_of(np.interp(moments, frames, np.minimum(curve, _HIGHEST_WHISTLE)).astype(np.float32))
    phase = np.cumsum(2 * np.pi * hertz / SAMPLE_RATE_HZ, dtype=np.float64)
    tone = np.interp(moments, frames, 0.4 * level / level.max()) * np.sin(phase)
    return noisy(tone.astype(np.float32), 25).astype(np.float64)


def _octave_jump(rng: np.random.Generator, signal: Doubles, track: PitchTrack) -> Doubles:
    """Towards the middle of the voice, from the sharpest change of pitch in the middle third on."""
    curve = _held(track)
    sounding = np.flatnonzero(track.semitones)
    middle = sounding[len(sounding) // 3 : 2 * len(sounding) // 3]
    jump = _sample_at(middle[abs(curve[middle] - curve[middle - 1]).argmax()], track)
    shifted = sox(signal.astype(np.float32), f"pitch {1200 if np.median(curve) < 57 else -1200} 40")
    return np.concatenate([signal[:jump], shifted[jump:]])


def _wandering(rng: np.random.Generator, signal: Doubles, track: PitchTrack) -> Doubles:
    """Sung over and over, with a breath between but the rests skipped.

    Every 3 s the tempo changes, straying by about 15%, and the key drifts by about a quarter of a semitone more.
    """
    rests_skipped = np.convolve(track.semitones > 0, np.ones(8))[: len(track.semitones)] > 0
    frame = (np.arange(len(signal)) / SAMPLE_RATE_HZ * track.frames_per_second).astype(int)
    once = np.append(signal[rests_skipped[np.minimum(frame, len(rests_skipped) - 1)]], np.zeros(SAMPLE_RATE_HZ // 2))
    pieces = _WANDERING_SECONDS // _STEADY_SECONDS
    tempos = np.exp(0.15 * np.convolve(rng.normal(size=pieces + 1), np.full(2, 0.5**0.5), "valid"))
    chains = (
        f"trim 0 {_STEADY_SECONDS * tempo:.2f} tempo {tempo:.3f} 40 speed {cents:.0f}c rate -l {SAMPLE_RATE_HZ}"
        for tempo, cents in zip(tempos, np.cumsum(rng.normal(0, 25, pieces)), strict=True)
    )
    repeated = np.resize(once, round(_STEADY_SECONDS * tempos.sum() * SAMPLE_RATE_HZ))
    return sox(repeated.astype(np.float32), " : ".join(chains)).astype(np.float64)


CONDITIONS: dict[str, Condition] = {
    "as recorded": lambda rng, signal, track: signal,
    "quiet microphone": _quiet,
    "5 s of silence first": lambda rng, signal, track: _after(np.zeros(1), rng, signal, 5),
    "a cough first": lambda rng, signal, track: _after(sound.cough(rng), rng, signal, rng.uniform(0.2, 1.5)),
    "whistled": _whistled,
    "octave jump": _octave_jump,
    "30 s wandering": _wandering,
}
