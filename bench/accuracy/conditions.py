"""What singers do, applied to a real recording. Rooms and microphones are in `microphones`.

The whistle and the resynthesised voices are those of the simulator that trains the pitch tracker.
"""

from collections.abc import Callable

import numpy as np

from bench.training import sound
from bench.training.singer import FRAMES_PER_SECOND, wander
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.music.arrays import Doubles
from humdex.music.pitch_track import PitchTrack

Condition = Callable[[np.random.Generator, Doubles, PitchTrack], Doubles]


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


def _whistled(rng: np.random.Generator, signal: Doubles, track: PitchTrack) -> Doubles:
    """The same curve, anywhere from 500 to 4,500 Hz."""
    curve = _held(track)
    low, high = np.percentile(curve, [2, 98])
    curve += 71.2 - low + rng.random() * max(38 - (high - low), 0)
    tone = sound.whistle(rng, np.minimum(curve, 110), track.semitones > 0)
    return sound.mixed(tone, sound.noise(rng, len(tone)), 25)


def _resung(rng: np.random.Generator, signal: Doubles, track: PitchTrack, shift: Doubles | float = 0) -> Doubles:
    return sound.voice(rng, _held(track) + shift, track.semitones > 0)


def _octave_jump(rng: np.random.Generator, signal: Doubles, track: PitchTrack) -> Doubles:
    """Towards the middle of the voice, from the sharpest change of pitch in the middle third on."""
    curve = _held(track)
    sounding = np.flatnonzero(track.semitones)
    middle = sounding[len(sounding) // 3 : 2 * len(sounding) // 3]
    jump = middle[abs(curve[middle] - curve[middle - 1]).argmax()]
    return _resung(rng, signal, track, (np.arange(len(curve)) >= jump) * (12.0 if np.median(curve) < 57 else -12.0))


def _wandering(rng: np.random.Generator, signal: Doubles, track: PitchTrack) -> Doubles:
    """Sung over and over for 30 s, with a breath between but the rests skipped, at a tempo that strays by about 15%."""
    sounding = np.append(track.semitones > 0, False)
    rests_skipped = np.flatnonzero(np.convolve(sounding, np.ones(8))[: len(sounding) - 1])
    kept = np.append(rests_skipped, np.full(FRAMES_PER_SECOND // 2, len(sounding) - 1))
    frames = 30 * FRAMES_PER_SECOND
    source = kept[np.cumsum(np.exp(0.15 * wander(rng, frames, 4 * FRAMES_PER_SECOND))).astype(int) % len(kept)]
    return sound.voice(rng, np.pad(_held(track), (0, 1), "edge")[source], sounding[source])


CONDITIONS: dict[str, Condition] = {
    "as recorded": lambda rng, signal, track: signal,
    "quiet microphone": _quiet,
    "5 s of silence first": lambda rng, signal, track: _after(np.zeros(1), rng, signal, 5),
    "a cough first": lambda rng, signal, track: _after(sound.cough(rng), rng, signal, rng.uniform(0.2, 1.5)),
    "whistled": _whistled,
    "resynthesised voice": _resung,
    "resynthesised, octave jump": _octave_jump,
    "resynthesised, 30 s wandering": _wandering,
}
