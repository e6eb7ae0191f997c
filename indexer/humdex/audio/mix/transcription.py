"""Audio of any length to its tune, as notes and as a contour."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from humdex.audio.mix.contour import contour_frames
from humdex.audio.mix.melody_network import FRAMES_PER_SECOND
from humdex.audio.mix.notes import notes_of
from humdex.audio.mix.salience import FRAME_SAMPLES, Salience, fullest_stretch, salience_of
from humdex.music.arrays import Floats
from humdex.music.melody import Melody
from humdex.music.pitch_track import PitchTrack

REVISION = "1"  # change it with anything that changes a transcription; every recording is then transcribed again

_SPOKEN_SHARE = 0.8  # of the frames that are not rests; a song may have a spoken verse, and a talk a jingle
_MOST_LEAD_FRAMES = 40 * FRAMES_PER_SECOND  # a search uses no more
_LEAST_LEAD_SECONDS = 2


class Transcription(NamedTuple):
    """With no melodies, `problem` is the cause."""

    melodies: list[Melody]
    contour: bytes = b""  # an array of CONTOUR_FRAME
    problem: str = ""


def transcribe(pieces: Iterable[Floats]) -> Transcription:
    """`pieces` are mono audio at the tracker's SAMPLE_RATE_HZ, each of any length."""
    salience = salience_of(pieces)
    spoken_frames, tune_frames = salience.spoken.sum(), (1 - salience.rest) @ (1 - salience.spoken)
    if spoken_frames > max(_SPOKEN_SHARE * (spoken_frames + tune_frames), FRAMES_PER_SECOND):
        return Transcription([], problem="it is speech, not music")
    if not (notes := notes_of(salience)):
        return Transcription([], problem="no tune can be heard in it")
    return Transcription([notes], contour_frames(salience).tobytes())


def lead_of(samples: Floats) -> tuple[PitchTrack, Salience] | None:
    """The tune of a clip, and what else might be. None if there is too little of one.

    Of a long clip only one stretch is heard, and the frames before that are rests.
    """
    skipped = _loudest_stretch(samples)
    heard = salience_of([samples[skipped * FRAME_SAMPLES :][: _MOST_LEAD_FRAMES * FRAME_SAMPLES]])
    salience = Salience._make(np.concatenate([column[:1].repeat(skipped, axis=0), column]) for column in heard)
    salience.rest[:skipped], salience.chance[:skipped] = 1, 1e-9
    notes = notes_of(salience)
    return (PitchTrack.of_melody(notes), salience) if notes.duration_seconds.sum() >= _LEAST_LEAD_SECONDS else None


def _loudest_stretch(samples: Floats) -> int:
    """The first of the _MOST_LEAD_FRAMES with the most sound, which in a whole song are often a chorus."""
    levels = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES).std(axis=1)
    return fullest_stretch(levels, _MOST_LEAD_FRAMES)
