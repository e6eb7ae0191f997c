"""The pitch that sounds in each frame of a recording's tune, as an index keeps it beside the notes.

Real singing does not round well to notes, so a search also compares a hum with this.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from humdex.audio.mix.salience import Salience

CONTOUR_FRAME = np.dtype([("frame", "<u2"), ("pitch", "u1"), ("sureness", "u1")])
ContourFrames = NDArray[Any]
PITCH_STEPS = 48  # to an octave; which octave is not kept
SURENESS_STEPS = 16

_RESTING = 0.9  # the chance of no tune, above which a frame is part of a rest
_LONGEST_REST_FRAMES = 12  # people who hum wait no longer than this
_DOUBT = 0.1  # a pitch with this chance is half sure, however likely a rest is


def contour_frames(salience: Salience) -> ContourFrames:
    """Long rests are cut short."""
    frames = np.arange(min(len(salience.rest), 2**16))
    last_heard = np.maximum.accumulate(np.where(salience.rest[frames] < _RESTING, frames, -2 * _LONGEST_REST_FRAMES))
    frames = frames[frames - last_heard <= _LONGEST_REST_FRAMES]
    chance, contour = salience.contour_chance[frames], np.empty(len(frames), CONTOUR_FRAME)
    contour["frame"] = frames
    contour["pitch"] = np.rint(salience.contour_semitones[frames] * PITCH_STEPS / 12) % PITCH_STEPS
    contour["sureness"] = np.rint((SURENESS_STEPS - 1) * chance / (chance + _DOUBT))
    return contour
