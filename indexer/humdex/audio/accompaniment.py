"""Whether audio has several voices, from what the pitch tracker has measured anyway."""

import numpy as np

from humdex.audio.candidates import OTHERS_DB, OWN_DB, PITCH
from humdex.music.arrays import Floats
from humdex.music.pitch_track import Backing

_PITCHED_LOG_ODDS = -0.5  # lower takes a click's echo for voices, and higher misses a dense band
# A level of a frame's other peaks against its likeliest pitch, and the share of the loud frames that reach it.
# Lower shares send more plain hums to a second hearing, which costs them several times a search.
_FAINT_DB, _LONE_SHARE, _SPARSE_SHARE, _DENSE_SHARE = -12, 0.06, 0.1, 0.4
_LOUD_DB, _LOUD_SHARE = -6, 0.27
# A bass hides among the tune's own harmonics. But then the likeliest pitch leaps between the two.
_LEAPING_RANGE_DB, _FAR_SEMITONES, _FAR_SHARE = 15, 12.5, 0.06
# Or the bass is all that the tracker hears. No voice is as steady: real hums move 0.07 or more at the median frame.
_BASS_SEMITONES, _PLAYED_STEP_SEMITONES = 52, 0.05


def backing_of(traits: Floats, log_odds: Floats, loudness_db: Floats) -> Backing:
    """`traits` and `log_odds` are those of each frame's candidates."""
    if not len(traits):
        return Backing.NONE
    best = traits[np.arange(len(traits)), log_odds.argmax(axis=1)]
    is_pitched = log_odds.max(axis=1) > _PITCHED_LOG_ODDS
    others_db = (best[:, OTHERS_DB] - best[:, OWN_DB])[is_pitched & (loudness_db > loudness_db.mean())]
    shared = np.count_nonzero(others_db > _FAINT_DB) / max(len(others_db), 1)
    if shared <= _LONE_SHARE:
        return Backing.NONE
    pitches = best[is_pitched & (loudness_db > loudness_db[is_pitched].max() - _LEAPING_RANGE_DB), PITCH]
    usual_pitch = np.median(pitches)
    if usual_pitch < _BASS_SEMITONES and np.median(abs(np.diff(pitches, prepend=0))) < _PLAYED_STEP_SEMITONES:
        return Backing.LOUD
    leaps = np.mean(abs(pitches - usual_pitch) > _FAR_SEMITONES) > _FAR_SHARE
    if shared <= (_SPARSE_SHARE if leaps else _DENSE_SHARE):
        return Backing.NONE
    return Backing.LOUD if np.mean(others_db > _LOUD_DB) > _LOUD_SHARE else Backing.QUIET
