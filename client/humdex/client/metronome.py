"""The metronome: when the beats fall, and the clicks that mark them."""

import random
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BEATS_PER_BAR = 4
# A hiss has no pitch to be taken for a note when it leaks into the microphone. Most of it lies above every whistle,
# where it hides none either. A headset whose microphone is open may play nothing over 3.4 kHz, so some lies below that.
CLICK_BAND_HZ, HEADSET_BAND_HZ = (5_600, 11_000), (500, 3_400)
HEADSET_BAND_LEVEL = 0.14  # of the other band's amplitude; if louder or narrower, its echo is heard as a whistle
CLICK_SECONDS, CLICK_PEAK = 0.02, 0.35
ACCENT_SECONDS, ACCENT_PEAK = 0.05, 0.8


@dataclass(frozen=True)
class Beats:
    """A steady beat, on the clock of the recording. Beat 0 follows the count-in, whose beats are negative."""

    tempo_bpm: float
    first_beat_seconds: float

    @classmethod
    def counting_in_from(cls, start_seconds: float, tempo_bpm: float) -> "Beats":
        """The beats of a one-bar count-in that starts at the given time."""
        return cls(tempo_bpm, start_seconds + BEATS_PER_BAR * 60 / tempo_bpm)

    def seconds_at(self, beat: int) -> float:
        """When a beat falls."""
        return self.first_beat_seconds + beat * 60 / self.tempo_bpm

    def beat_at(self, seconds: float) -> int:
        """The latest beat that has fallen by that time."""
        return int((seconds - self.first_beat_seconds) * self.tempo_bpm // 60)


class Metronome:
    """Writes clicks into successive blocks of output."""

    def __init__(self, beats: Beats, sample_rate_hz: int) -> None:
        self._beats = beats
        self._sample_rate_hz = sample_rate_hz
        self._click = click_sound(sample_rate_hz, CLICK_SECONDS, CLICK_PEAK)
        self._accent = click_sound(sample_rate_hz, ACCENT_SECONDS, ACCENT_PEAK)
        self._next_beat = -BEATS_PER_BAR
        self._unplayed = self._click[:0]

    def next_block(self, frames: int, heard_at_frame: int) -> NDArray[np.int16]:
        """Gives a block whose first sample will sound `heard_at_frame` frames into the recording.

        Each click is placed from its own beat number, so rounding and dropped blocks never add up.
        """
        block = np.zeros(frames, np.int16)
        self._play(block)
        while (start := self._next_beat_frame() - heard_at_frame) < frames:
            self._unplayed = self._click if self._next_beat % BEATS_PER_BAR else self._accent
            self._play(block[max(start, 0) :])
            self._next_beat += 1
        return block

    def _next_beat_frame(self) -> int:
        return round(self._beats.seconds_at(self._next_beat) * self._sample_rate_hz)

    def _play(self, room: NDArray[np.int16]) -> None:
        part, self._unplayed = self._unplayed[: len(room)], self._unplayed[len(room) :]
        room[: len(part)] = part


def click_sound(sample_rate_hz: int, seconds: float, peak: float) -> NDArray[np.int16]:
    """A tick like a closed hi-hat: many unrelated high tones under a quick decay. `peak` is a share of full scale."""
    times = np.arange(round(seconds * sample_rate_hz)) / sample_rate_hz
    top_hz = 0.48 * sample_rate_hz
    seeded = random.Random(0)  # numpy.random would add to the start-up time.
    tones = [
        level * np.sin(2 * np.pi * (seeded.uniform(low_hz, min(high_hz, top_hz)) * times + seeded.random()))
        for (low_hz, high_hz), level in ((CLICK_BAND_HZ, 1), (HEADSET_BAND_HZ, HEADSET_BAND_LEVEL))
        if low_hz < top_hz
        for _ in range(48)
    ]
    # A sudden start would spread the sound down into the range of the voice.
    attack = np.sin(np.pi / 2 * np.minimum(times / 0.002, 1)) ** 2
    sound = np.sum(tones, axis=0) * attack * (1 - times / seconds) ** 3
    samples: NDArray[np.int16] = np.round(sound * (peak * 32767 / np.abs(sound).max())).astype(np.int16)
    return samples
