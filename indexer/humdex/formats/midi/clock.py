"""A MIDI file's tempo map."""

import numpy as np

from humdex.formats.errors import UnusableFile
from humdex.music.arrays import Doubles, Longs

_DEFAULT_BEAT_SECONDS = 0.5
_SHORTEST_BEAT_SECONDS = 0.001  # a faster tempo is damage


class Clock:
    """Turns ticks into seconds and beats. Both are linear between tempo changes."""

    _FAR_TICK = 2.0**52

    def __init__(self, division: int, tempo_changes: list[tuple[int, bytes]]) -> None:
        beat_seconds = {0.0: _DEFAULT_BEAT_SECONDS}
        for tick, raw in tempo_changes:
            if (seconds := int.from_bytes(raw[:3]) / 1e6) >= _SHORTEST_BEAT_SECONDS:
                beat_seconds[tick] = seconds
        ticks = sorted(beat_seconds)
        self._ticks = np.array([*ticks, self._FAR_TICK])
        tempo = np.array([beat_seconds[tick] for tick in ticks])
        is_smpte = division >= 0x8000
        if not division & (0xFF if is_smpte else 0x7FFF):
            raise UnusableFile("its header gives a time division of zero")
        steps = self._ticks[1:] - self._ticks[:-1]
        self._seconds, self._beats = np.zeros((2, len(self._ticks)))
        if is_smpte:
            frames = 256 - (division >> 8)
            self._seconds[1:] = self._ticks[1:] / ((29.97 if frames == 29 else frames) * (division & 0xFF))
            self._beats[1:] = (np.diff(self._seconds) / tempo).cumsum()
        else:
            self._beats[1:] = self._ticks[1:] / division
            self._seconds[1:] = (steps / division * tempo).cumsum()
        self.first_beat_ticks = max(1, round(self._ticks[1] / self._beats[1]))

    def seconds(self, ticks: Longs) -> Doubles:
        return np.interp(ticks, self._ticks, self._seconds)

    def beats(self, ticks: Longs) -> Doubles:
        return np.interp(ticks, self._ticks, self._beats)

    def beats_at(self, seconds: Doubles) -> Doubles:
        return np.interp(seconds, self._seconds, self._beats)
