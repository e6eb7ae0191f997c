"""Audio of any length to the lines that might be its tune."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from humdex.audio.tracker import PitchTracker
from humdex.music.arrays import Floats
from humdex.music.melody import Melody
from humdex.music.sliding_median import sliding_median

REVISION = "1"  # change it with anything that changes a transcription; every recording is then transcribed again

_NOMINAL_BEATS_PER_SECOND = 2


class Transcription(NamedTuple):
    """With no melodies, `problem` is the cause."""

    melodies: list[Melody]  # the likeliest tune first
    salience: bytes = b""  # the likely pitches of each frame
    problem: str = ""


def transcribe(pieces: Iterable[Floats]) -> Transcription:
    """`pieces` are mono audio at the tracker's SAMPLE_RATE_HZ, each of any length."""
    tracker = PitchTracker()
    for piece in pieces:
        tracker.feed(piece)
    track = tracker.track()
    if not track.semitones.any():
        return Transcription([], problem="no tune can be heard in it")
    keys = np.rint(sliding_median(track.semitones, 4))
    edges = [0, *(np.flatnonzero(np.diff(keys)) + 1), len(keys)]
    notes = np.array([(keys[a], a, b - a) for a, b in pairwise(edges) if keys[a] and b - a > 4], np.float32)
    semitones, *frames = notes.reshape(-1, 3).T
    seconds = [each / np.float32(track.frames_per_second) for each in frames]
    melody = Melody(semitones.copy(), *seconds, *(each * _NOMINAL_BEATS_PER_SECOND for each in seconds))
    return Transcription([melody], keys.astype(np.uint8).tobytes())
