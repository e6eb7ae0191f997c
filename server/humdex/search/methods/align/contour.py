"""A pitch track tidied into one unbroken line."""

from dataclasses import dataclass

import numpy as np

from humdex.music.arrays import Bools, Floats, Longs
from humdex.music.pitch_track import PitchTrack
from humdex.music.sliding_median import sliding_median

FRAMES_PER_SECOND = 50

_LONGEST_GAP_FRAMES = 22  # how long people wait says little about the tune
_SHORTEST_SOUND_FRAMES = 3
# A pitch this far from the median of so many frames on each side is a slip of the voice or of the tracker.
_STRAY_FRAMES, _STRAY_SEMITONES, _BRIEF_STRAY_SEMITONES = 50, 12.7, 9.0
_COUGH_FRAMES, _COUGH_SILENCE_FRAMES = 20, 35  # a sound this brief, this far outside the tune, is not part of it


@dataclass(frozen=True)
class Contour:
    """Frames with the silence at the ends removed, the gaps shortened, and the last pitch held through each gap."""

    semitones: Floats
    voiced: Bools
    loudness_db: Floats
    clip_seconds: Floats  # when each frame was heard

    def __len__(self) -> int:
        return len(self.semitones)

    def __getitem__(self, frames: slice) -> "Contour":
        return Contour(self.semitones[frames], self.voiced[frames], self.loudness_db[frames], self.clip_seconds[frames])


def _tune_frames(semitones: Floats) -> Longs:
    """The frames that sound, less blips, and less a cough or a word before or after the tune."""
    frames = np.flatnonzero(semitones)
    sound = np.cumsum(np.diff(frames, prepend=-2) > 1)
    frames = frames[np.bincount(sound)[sound] >= _SHORTEST_SOUND_FRAMES]
    phrase = np.cumsum(np.diff(frames, prepend=0) > _COUGH_SILENCE_FRAMES)
    sustained = np.flatnonzero(np.bincount(phrase)[phrase] > _COUGH_FRAMES)
    return frames[sustained[0] : sustained[-1] + 1] if len(sustained) else frames


def contour_of(track: PitchTrack) -> Contour:
    step = track.frames_per_second / FRAMES_PER_SECOND
    source = np.rint(np.arange(0, len(track.semitones) - 0.5, step)).astype(np.intp)
    frames = _tune_frames(track.semitones[source])
    pitch = np.asarray(track.semitones[source[frames]], np.float32)
    if not len(frames):
        return Contour(pitch, np.zeros(0, np.bool_), pitch, pitch)

    around = sliding_median(pitch, _STRAY_FRAMES)
    pitch = sliding_median(pitch, 2)
    brief = abs(pitch - sliding_median(pitch, 7)) > _BRIEF_STRAY_SEMITONES
    stray = abs(pitch - around) > np.where(brief, _BRIEF_STRAY_SEMITONES, _STRAY_SEMITONES)
    if not stray.all():
        frames, pitch = frames[~stray], pitch[~stray]

    lasts = np.minimum(np.diff(frames, append=frames[-1] + 1), _LONGEST_GAP_FRAMES + 1)
    sounding = np.repeat(np.arange(len(frames)), lasts)
    into_gap = np.arange(len(sounding)) - (np.cumsum(lasts) - lasts)[sounding]
    kept = frames[sounding] + into_gap
    # The voice often sags as it stops, so a gap holds the pitch from a little earlier.
    held = pitch[np.maximum(sounding - 2 * (into_gap > 0), 0)]
    loudness = np.zeros(len(kept), np.float32) if track.loudness_db is None else track.loudness_db[source[kept]]
    return Contour(held, into_gap == 0, loudness, (kept / FRAMES_PER_SECOND).astype(np.float32))
