"""Confidence and advice in words, so that every client says the same."""

import numpy as np

from humdex.search.query import Query

_LIKELY = 0.5
_WORDS = ((0.95, "almost certain"), (0.8, "very likely"), (_LIKELY, "likely"), (0.2, "possible"))
_AMPLE_SECONDS = 7.0
_AMPLE_NOTES = 12
_QUIET_PEAK = 0.02  # -34 dBFS
_FLAT_SEMITONES = 1.5
_MOSTLY_UNPITCHED = 0.35


def confidence_words(confidence: float) -> str:
    for least, words in _WORDS:
        if confidence >= least:
            return words
    return "unlikely"


def advice(query: Query, best_confidence: float) -> str:
    """What would help most, or nothing if a match is likely."""
    return "" if best_confidence >= _LIKELY else f"No likely match. {_remedy(query)}"


def _remedy(query: Query) -> str:
    voiced = np.flatnonzero(query.track.semitones)
    frames = voiced[-1] + 1 - voiced[0]
    pitches = np.sort(query.track.semitones[voiced])
    outliers = len(pitches) // 20  # at each end of the range
    if pitches[-1 - outliers] - pitches[outliers] < _FLAT_SEMITONES:
        return "That was nearly all one note: try a part where the tune rises and falls."
    if query.notes is not None:
        if len(query.notes) < _AMPLE_NOTES:
            return f"Give more of the tune: {_AMPLE_NOTES} notes or more, with their lengths."
    elif query.samples is not None and np.abs(query.samples).max() < _QUIET_PEAK:
        return "The recording is very quiet: hum louder, or closer to the microphone."
    elif frames / query.track.frames_per_second < _AMPLE_SECONDS:
        return "Hum for longer: about 10 seconds works best."
    elif len(voiced) < _MOSTLY_UNPITCHED * frames:
        return 'Little of that had a clear pitch: hum louder, on "da da da", somewhere quiet.'
    return "Try another part of the song, such as the chorus. It may also not be in this collection."
