"""Plays the passage that matched, so that the user can confirm it by ear."""

import io
import wave
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from humdex.client.devices import default_speaker, sounddevice
from humdex.client.errors import AudioDeviceError
from humdex.v1.search_pb2 import Match, Note

# People recognise a tune best when it runs on a little past what they hummed.
RUN_ON_SECONDS = 2.0
OVERTONE_LEVELS = (0.25, 0.1, 0.05, 0.02)


def play_passage(notes: Iterable[Note], match: Match) -> None:
    """Starts the passage on the default loudspeaker, in place of anything that is playing, and returns."""
    _play(lambda rate_hz: render(notes, match.start_seconds, match.end_seconds + RUN_ON_SECONDS, rate_hz)[:, None])


def play_excerpt(wav: bytes) -> None:
    """The same for a 16-bit WAV file."""
    with wave.open(io.BytesIO(wav)) as reader:
        samples = np.frombuffer(reader.readframes(reader.getnframes()), np.int16).reshape(-1, reader.getnchannels())
        own_rate_hz = reader.getframerate()

    def at_rate(rate_hz: int) -> NDArray[np.float32]:
        places, own_places = np.arange(0, len(samples), own_rate_hz / rate_hz), np.arange(len(samples))
        return np.stack([np.interp(places, own_places, each / 2**15) for each in samples.T], axis=1, dtype=np.float32)

    _play(at_rate)


def _play(sound_at: Callable[[int], NDArray[np.float32]]) -> None:
    """`sound_at(rate_hz)` has the shape (moments, channels)."""
    audio, speaker = sounddevice(), default_speaker()
    if speaker is None:
        raise AudioDeviceError("There is no loudspeaker to play it on.")
    sound = sound_at(speaker.sample_rate_hz)
    if sound.shape[1] != speaker.channels:
        sound = np.tile(sound.mean(axis=1, keepdims=True), speaker.channels)
    try:
        audio.play(sound, speaker.sample_rate_hz)
    except audio.PortAudioError as error:
        raise AudioDeviceError(f"Cannot play through the loudspeaker: {error.args[0]}.") from error


def stop_playing() -> None:
    """Silences the passage, if one is playing."""
    sounddevice().stop()


def render(notes: Iterable[Note], start_seconds: float, end_seconds: float, rate_hz: int) -> NDArray[np.float32]:
    """Sounds the part of a melody between two times, with a soft struck tone."""
    sound = np.zeros(round((end_seconds - start_seconds) * rate_hz), np.float32)
    for note in notes:
        first = max(round((note.onset_seconds - start_seconds) * rate_hz), 0)
        last = min(round((note.onset_seconds + note.duration_seconds - start_seconds) * rate_hz), len(sound))
        if first >= last:
            continue
        times = np.arange(last - first) / rate_hz
        phase = 2 * np.pi * 440 * 2 ** ((note.semitones - 69) / 12) * times
        fades = np.minimum(np.minimum(times / 0.005, times[::-1] / 0.03), 1)
        tone = sum(level * np.sin(n * phase) for n, level in enumerate(OVERTONE_LEVELS, start=1))
        sound[first:last] += tone * fades * np.exp(-1.5 * times)
    return sound
