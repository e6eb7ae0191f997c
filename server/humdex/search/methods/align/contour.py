"""A pitch track tidied into one unbroken line."""

from dataclasses import dataclass

import numpy as np

from humdex.music.arrays import Bools, Floats, Longs
from humdex.music.jit import kernel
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


@kernel
def _tune_frames(semitones: Floats) -> Longs:
    """The frames that sound, less blips, and less a cough or a word before or after the tune."""
    frames, count, sound = np.empty(len(semitones), np.int64), 0, 0
    for frame in range(len(semitones) + 1):
        if frame < len(semitones) and semitones[frame]:
            frames[count] = frame
            count, sound = count + 1, sound + 1
        else:
            count, sound = count - (sound if sound < _SHORTEST_SOUND_FRAMES else 0), 0
    first, end, phrase = count, 0, 0
    for place in range(count):
        if place and frames[place] - frames[place - 1] > _COUGH_SILENCE_FRAMES:
            phrase = place
        if place - phrase >= _COUGH_FRAMES:
            first, end = min(first, phrase), place + 1
    return frames[first:end] if end else frames[:count]


@kernel
def _with_gaps(frames: Longs, pitch: Floats) -> tuple[Longs, Floats, Bools]:
    """These frames and the start of each gap between them, with their pitch and whether they sound."""
    most, count = frames[-1] + 1 - frames[0], 0
    kept, held, voiced = np.empty(most, np.int64), np.empty(most, np.float32), np.empty(most, np.bool_)
    for place, frame in enumerate(frames):
        gap = frames[place + 1] - frame - 1 if place + 1 < len(frames) else 0
        for into_gap in range(min(gap, _LONGEST_GAP_FRAMES) + 1):
            # The voice often sags as it stops, so a gap holds the pitch from a little earlier.
            held[count] = pitch[max(place - 2, 0) if into_gap else place]
            kept[count], voiced[count] = frame + into_gap, into_gap == 0
            count += 1
    return kept[:count], held[:count], voiced[:count]


def contour_of(track: PitchTrack) -> Contour:
    step = track.frames_per_second / FRAMES_PER_SECOND
    source = np.rint(np.arange(0, len(track.semitones) - 0.5, step)).astype(np.intp)
    semitones = np.asarray(track.semitones[source], np.float32)
    frames = _tune_frames(semitones)
    pitch = semitones[frames]
    if not len(frames):
        return Contour(pitch, np.zeros(0, np.bool_), pitch, pitch)

    around = sliding_median(pitch, _STRAY_FRAMES)
    pitch = sliding_median(pitch, 2)
    brief = abs(pitch - sliding_median(pitch, 7)) > _BRIEF_STRAY_SEMITONES
    stray = abs(pitch - around) > np.where(brief, _BRIEF_STRAY_SEMITONES, _STRAY_SEMITONES)
    if not stray.all():
        frames, pitch = frames[~stray], pitch[~stray]

    kept, held, voiced = _with_gaps(frames, pitch)
    loudness = np.zeros(len(kept), np.float32) if track.loudness_db is None else track.loudness_db[source[kept]]
    return Contour(held, voiced, loudness, (kept / FRAMES_PER_SECOND).astype(np.float32))
