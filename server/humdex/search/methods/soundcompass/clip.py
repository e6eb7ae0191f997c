"""The one window of a clip that SoundCompass searches for."""

from dataclasses import dataclass

import numpy as np

from humdex.errors.refusal import Reason, Refusal
from humdex.indexer.windows.soundcompass import CompassParameters, vectorise
from humdex.music.arrays import Doubles, Floats
from humdex.music.pitch_track import PitchTrack
from humdex.music.sliding_median import sliding_median
from humdex.search.query import Query

_SHORTEST_NOTE_SECONDS = 0.07  # anything briefer, such as a click, does not start the grid
_STEADY_SEMITONES = 0.15  # a frame that moves further is part of a glide, which says nothing about tuning
_TUNING_REACH_SECONDS = 2.5  # shorter follows a drift sooner, and a wrong note too
_LEAST_HUMMED_SHARE = 0.75  # a tune may rest for the last quarter of its window


@dataclass(frozen=True)
class ClipWindow:
    vector: Floats  # (1, cells)
    base_semitones: float  # as sung, with the tuning offset
    start_seconds: float
    beat_seconds: float


def middle_window(query: Query, parameters: CompassParameters) -> ClipWindow:
    """The middle one of the clip's windows, on a grid that starts at its first note. Raises Refusal if it has none."""
    # People stop a little early, and the last note is held over what is missing.
    start_seconds, beat_seconds = _window_start_seconds(query, parameters, spare_beats=1.0)
    frames = np.flatnonzero(query.track.semitones)
    semitones = query.track.semitones[frames]
    frame_beats = 1 / (query.track.frames_per_second * beat_seconds)
    if query.notes is None:  # vibrato and scoops would split a cell's time among several pitches
        semitones = sliding_median(semitones, round(parameters.cell_beats / frame_beats / 2))
    tuning = _tuning_offsets(frames / query.track.frames_per_second, semitones)
    onset_beats = frames * frame_beats - start_seconds / beat_seconds
    vector, base_tones = vectorise(semitones - tuning, onset_beats, onset_beats + frame_beats, np.zeros(1), parameters)
    middle_tuning = float(np.interp(parameters.window_beats / 2, onset_beats, tuning))
    return ClipWindow(vector, float(base_tones[0]) + middle_tuning, start_seconds, beat_seconds)


def holds_a_whole_window(query: Query, parameters: CompassParameters) -> bool:
    try:
        _window_start_seconds(query, parameters, spare_beats=0.0)
    except Refusal:
        return False
    return True


def _window_start_seconds(query: Query, parameters: CompassParameters, spare_beats: float) -> tuple[float, float]:
    """When the middle window starts, and the length of a beat. The clip may be `spare_beats` short of a window."""
    window_beats, slide_beats = parameters.window_beats, parameters.slide_beats
    if query.tempo_bpm is None:
        raise Refusal(
            Reason.TEMPO_REQUIRED,
            "soundcompass needs the tempo that you hummed at: give it (--bpm or tempo_bpm), or use another method",
        )
    beat_seconds = 60 / query.tempo_bpm
    starts, ends = _sounds_seconds(query.track)
    first_seconds, last_seconds = float(starts[0]), float(ends[-1])
    if query.first_beat_seconds is not None:
        # A sound in the count-in is an upbeat if the tune follows at once, and otherwise a cough or a word.
        stray = (ends[:-1] <= query.first_beat_seconds) & (starts[1:] - ends[:-1] > beat_seconds)
        first_seconds = float(starts[1:][stray].max(initial=first_seconds))
        eighths = round((first_seconds - query.first_beat_seconds) / beat_seconds * 2)
        first_seconds = query.first_beat_seconds + eighths * beat_seconds / 2
    hummed_beats = (last_seconds - first_seconds) / beat_seconds
    recorded_beats = (len(query.track.semitones) / query.track.frames_per_second - first_seconds) / beat_seconds
    if recorded_beats < window_beats - spare_beats or hummed_beats < _LEAST_HUMMED_SHARE * window_beats:
        raise Refusal(
            Reason.TOO_SHORT,
            f"soundcompass needs {window_beats} beats from the first note"
            f" ({window_beats * beat_seconds:.1f} s at {query.tempo_bpm:g} beats a minute), and this has"
            f" {max(int(hummed_beats), 0)}: hum for longer, or use another method",
        )
    later_windows = max(int((hummed_beats - window_beats) // slide_beats), 0)
    return first_seconds + later_windows // 2 * slide_beats * beat_seconds, beat_seconds


def _sounds_seconds(track: PitchTrack) -> tuple[Doubles, Doubles]:
    """When each unbroken stretch of pitch starts, and when it ends."""
    edges = np.flatnonzero(np.diff(track.semitones > 0, prepend=False, append=False)) / track.frames_per_second
    starts, ends = edges[::2], edges[1::2]
    long_enough = ends - starts >= _SHORTEST_NOTE_SECONDS
    if not long_enough.any():
        raise Refusal(Reason.NO_PITCH_HEARD, 'no note was heard: hum "ta" to each note, close to the microphone')
    return starts[long_enough], ends[long_enough]


def _tuning_offsets(seconds: Doubles, semitones: Floats) -> Floats:
    """How far the singer's scale lies above the piano's at each frame: a running circular mean, since singers drift."""
    turns = np.exp(2j * np.pi * semitones) * (np.abs(np.diff(semitones, prepend=0)) < _STEADY_SEMITONES)
    first, end = np.searchsorted(seconds, [seconds - _TUNING_REACH_SECONDS, seconds + _TUNING_REACH_SECONDS])
    for _ in range(2):  # two boxes make a triangle
        sums = np.append(0, np.cumsum(turns, dtype=np.complex128))
        turns = sums[end] - sums[first]
    return np.asarray(np.unwrap(np.angle(turns)) / (2 * np.pi), np.float32)
