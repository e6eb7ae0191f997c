"""The whistling paper's transcription: the strongest FFT peak is the pitch, and notes end at silences and leaps."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from humdex.music.arrays import Floats, Longs
from humdex.music.pitch_track import PitchTrack
from humdex.music.units import semitones_of

NoteFrequency = Literal["first", "mean", "median"]


@dataclass(frozen=True)
class Hearing:
    frame_seconds: float = 0.04  # longer resolves pitch better, but blurs quick notes
    hop_seconds: float = 0.01
    lowest_hz: float = 70.0  # above mains hum
    silence_db: float = -25.0  # against the clip's loud frames; lower keeps soft notes, but joins repeated ones
    peak_over_median_db: float = 20.0  # noise has no peak that stands this far out of its spectrum
    change_semitones: float = 0.8  # lower splits vibrato; higher joins notes a semitone apart
    change_seconds: float = 0.06  # a change is measured between the means of this long on either side
    shortest_note_seconds: float = 0.09  # anything briefer is a glide or a slip


HEARING = Hearing()


@dataclass(frozen=True)
class HeardNotes:
    """One value per note in each array."""

    semitones: Floats
    onset_seconds: Floats
    duration_seconds: Floats

    def __len__(self) -> int:
        return len(self.semitones)

    def first(self, count: int) -> "HeardNotes":
        return HeardNotes(self.semitones[:count], self.onset_seconds[:count], self.duration_seconds[:count])


def peak_pitch(samples: Floats, sample_rate_hz: int) -> PitchTrack:
    """The strongest peak of each frame's spectrum, placed between bins by a parabola."""
    frame, hop = round(HEARING.frame_seconds * sample_rate_hz), round(HEARING.hop_seconds * sample_rate_hz)
    frames = sliding_window_view(np.pad(samples, (frame // 2, frame - frame // 2)), frame)[::hop]
    level_db = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(frame).astype(np.float32))) + 1e-9)
    bin_hz = sample_rate_hz / frame
    lowest = int(np.ceil(HEARING.lowest_hz / bin_hz))
    peak = lowest + level_db[:, lowest:-1].argmax(axis=1)
    below, top, above = (level_db[np.arange(len(peak)), peak + side] for side in (-1, 0, 1))
    between = np.clip((above - below) / np.maximum(2 * (2 * top - below - above), 1e-6), -0.5, 0.5)
    loud = top > np.percentile(top, 95) + HEARING.silence_db
    tonal = top > np.median(level_db, axis=1) + HEARING.peak_over_median_db
    semitones = semitones_of((peak + between) * bin_hz)
    return PitchTrack(np.where(loud & tonal, semitones, 0).astype(np.float32), sample_rate_hz / hop)


def split_into_notes(track: PitchTrack, frequency: NoteFrequency) -> HeardNotes:
    """The notes of a pitch track, each with the first, the mean or the median pitch of its frames."""
    pitch, rate = track.semitones, track.frames_per_second
    voiced = pitch > 0
    silence_edges = np.flatnonzero(np.diff(voiced, prepend=False, append=False))
    edges = np.union1d(silence_edges, _abrupt_changes(pitch, max(round(HEARING.change_seconds * rate), 1)))
    starts, ends = edges[:-1], edges[1:]
    kept = voiced[starts] & (ends - starts >= HEARING.shortest_note_seconds * rate)
    starts, ends = starts[kept], ends[kept]
    frames = [pitch[start:end] for start, end in zip(starts, ends, strict=True)]
    if frequency == "first":
        semitones = pitch[starts]
    else:
        semitones = np.array([note.mean() if frequency == "mean" else np.median(note) for note in frames], np.float32)
    return HeardNotes(semitones, (starts / rate).astype(np.float32), ((ends - starts) / rate).astype(np.float32))


def _abrupt_changes(pitch: Floats, reach: int) -> Longs:
    """The frames at which the mean of the next `reach` frames differs most from that of the previous ones."""
    if len(pitch) < 2 * reach:
        return np.zeros(0, np.intp)
    around = sliding_window_view(pitch, 2 * reach)
    change = np.abs(around[:, reach:].mean(axis=1) - around[:, :reach].mean(axis=1)) * (around.min(axis=1) > 0)
    nearby = sliding_window_view(np.pad(change, reach), 2 * reach + 1)
    return reach + np.flatnonzero((change > HEARING.change_semitones) & (nearby.argmax(axis=1) == reach))
