"""Confidence and advice in words, so that every client says the same."""

from collections.abc import Sequence

import numpy as np

from humdex.music.pitch_track import Backing
from humdex.music.typed_notes import Reading
from humdex.search.non_tunes import NonTune
from humdex.search.query import Query
from humdex.search.typed.search import Fit

_LIKELY = 0.5
_WORDS = ((0.95, "almost certain"), (0.8, "very likely"), (_LIKELY, "likely"), (0.2, "possible"))
_AMPLE_SECONDS = 7.0
_AMPLE_NOTES = 12
_AMPLE_CONTOUR_STEPS = 20
_QUIET_PEAK = 0.02  # -34 dBFS
_FLAT_SEMITONES = 1.5
_MOSTLY_UNPITCHED = 0.35
_NON_TUNE_REMEDIES = {
    NonTune.GLIDE: 'That slid like a siren, and held no notes: give each note its own pitch, as on "da da da".',
    NonTune.FEW_NOTES: "That had only two or three notes, as countless songs do: try a part with more of the tune.",
    NonTune.EXERCISE: "That was a scale or an arpeggio, which countless songs hold: go on to more of the tune.",
}


def confidence_words(confidence: float) -> str:
    for least, words in _WORDS:
        if confidence >= least:
            return words
    return "unlikely"


def advice(query: Query, best_confidence: float, non_tune: NonTune | None = None) -> str:
    """What would help most, or nothing if a match is likely."""
    return "" if best_confidence >= _LIKELY else f"No likely match. {_remedy(query, non_tune)}"


def reading_words(reading: Reading, searched: Sequence[Reading] = ()) -> str:
    others = [other.notation for other in searched if other.literal and other.notation != reading.notation]
    return f"Read as {reading}" + (f" (also searched as {', and as '.join(others)})" if others else "")


def fit_words(fit: Fit, advice_given: str) -> str:
    if fit.exact_songs < 2:
        return f"{'One' if fit.exact_songs else 'No'} song holds exactly what you typed."
    request = " More notes would tell them apart." if fit.exact_tunes > 1 and not advice_given else ""
    return f"{fit.exact_songs:,} songs hold exactly what you typed.{request}"


def typing_advice(fit: Fit, best_confidence: float) -> str:
    return "" if best_confidence >= _LIKELY else f"No likely match. {_typing_remedy(fit)}"


def _typing_remedy(fit: Fit) -> str:
    reading = fit.reading
    if reading.directions is None and not np.ptp(reading.semitones):
        return "That is all one note: type a part where the tune rises and falls. A contour starts with *."
    if fit.exact_tunes > 1:
        return f"Type more notes, to choose among the {fit.exact_songs:,} songs that fit."
    if reading.directions is not None and len(reading.directions) < _AMPLE_CONTOUR_STEPS:
        return f"Type more of the tune: a contour needs about {_AMPLE_CONTOUR_STEPS} steps."
    if len(reading) < _AMPLE_NOTES:
        return f"Type more of the tune: {_AMPLE_NOTES} notes or more."
    if fit.exact_songs:
        return "Many tunes have such a figure: type more notes."
    return "Check the notes, or type the start of another phrase. The tune may also not be in this collection."


def _remedy(query: Query, non_tune: NonTune | None) -> str:
    voiced = np.flatnonzero(query.track.semitones)
    frames = voiced[-1] + 1 - voiced[0]
    pitches = np.sort(query.track.semitones[voiced])
    outliers = len(pitches) // 20  # at each end of the range
    if pitches[-1 - outliers] - pitches[outliers] < _FLAT_SEMITONES:
        return "That was nearly all one note: try a part where the tune rises and falls."
    if non_tune:
        return _NON_TUNE_REMEDIES[non_tune]
    if query.salience or query.track.backing is Backing.LOUD:
        return "That had several voices: try a part where the tune stands out, or hum it."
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
