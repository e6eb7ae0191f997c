"""The pitch of one voice, frame by frame."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from humdex.music.arrays import Floats
from humdex.music.melody import Melody

# A brief gap before each note is all that tells a repeated note from a held one. It takes only a share of a quick note.
_GAP_SECONDS, _MOST_GAP_SHARE = 0.04, 0.2


class Backing(Enum):
    """What else sounds in the audio that a track was made from."""

    NONE = auto()
    QUIET = auto()  # the track is probably the tune
    LOUD = auto()  # it may follow any of the voices


@dataclass(frozen=True)
class PitchTrack:
    """MIDI pitch per frame, 0 for silence. Frame `i` describes the time `i / frames_per_second`."""

    semitones: Floats
    frames_per_second: float
    loudness_db: Floats | None = None  # per frame; only a track made from audio has it
    backing: Backing = Backing.NONE

    @classmethod
    def of_melody(cls, melody: Melody, frames_per_second: float = 100.0) -> "PitchTrack":
        end_seconds = melody.onset_seconds + melody.duration_seconds
        spacing = np.diff(melody.onset_seconds)
        gap_seconds = np.minimum(_MOST_GAP_SHARE * spacing, _GAP_SECONDS)
        end_seconds[:-1] = np.minimum(end_seconds[:-1], melody.onset_seconds[1:] - gap_seconds)
        frame_seconds = np.arange(int(np.ceil(end_seconds.max() * frames_per_second))) / frames_per_second
        note = np.searchsorted(melody.onset_seconds, frame_seconds, side="right") - 1
        sounding = (note >= 0) & (frame_seconds < end_seconds[note])
        return cls(np.where(sounding, melody.semitones[note], 0).astype(np.float32), frames_per_second)

    @property
    def voiced_seconds(self) -> float:
        return int(np.count_nonzero(self.semitones)) / self.frames_per_second
