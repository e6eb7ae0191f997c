"""The level of a live recording, and what is wrong with its microphone."""

import math

import numpy as np

from humdex.music.arrays import Floats

SILENT_DBFS = -120.0
_MUTED_DBFS = -80.0  # under the noise of a quiet room, and over that of the last bit of 16
_PATIENCE_SECONDS = 1.5  # devices start with a moment of zeros
_FULL_SCALE = 0.99
_CLIPPED_SHARE = 0.02  # more than a metronome's clicks can fill
_CLIPPING_MEMORY_SECONDS = 1.0


class MicrophoneCheck:
    def __init__(self, sample_rate_hz: int) -> None:
        self.level_dbfs = SILENT_DBFS
        self._sample_rate_hz = sample_rate_hz
        self._seconds = 0.0
        self._loudest_dbfs = SILENT_DBFS
        self._clipped_share = 0.0

    def feed(self, recorded: Floats) -> None:
        """Takes the newest samples, of shape (moments, channels), before any resampling has rounded their peaks."""
        seconds = len(recorded) / self._sample_rate_hz
        self._seconds += seconds
        channels = np.ascontiguousarray(recorded.T)
        powers = channels.var(axis=1)
        self.level_dbfs = max(SILENT_DBFS, 10 * math.log10(float(powers.max()) + 1e-30))
        self._loudest_dbfs = max(self._loudest_dbfs, self.level_dbfs)
        clipped = np.count_nonzero(np.abs(channels[powers.argmax()]) >= _FULL_SCALE) / len(recorded)
        self._clipped_share += (clipped - self._clipped_share) * -math.expm1(-seconds / _CLIPPING_MEMORY_SECONDS)

    @property
    def problem(self) -> str:
        # Only a microphone that has never carried sound is blamed: a noise gate also sends zeros between phrases.
        if self._seconds >= _PATIENCE_SECONDS and self._loudest_dbfs < _MUTED_DBFS:
            if self._loudest_dbfs == SILENT_DBFS:
                return "The microphone is dead or muted: it sends only silence. Check its switch and its permission."
            return "The microphone seems muted: almost no sound arrives. Unmute it, or turn its level up."
        if self._clipped_share > _CLIPPED_SHARE:
            return "The microphone is clipping: move back from it, or turn its level down."
        return ""
