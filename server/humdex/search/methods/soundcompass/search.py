"""SoundCompass (Kosugi and others): the middle window of a clip hummed to a metronome, by city-block distance."""

import numpy as np

from humdex.indexer.windows.soundcompass import CompassParameters, build_windows
from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.melody import MelodyTable
from humdex.search.methods.gap_confidence import RIVALS, Evidence
from humdex.search.methods.interface import Hit, Method
from humdex.search.methods.soundcompass.clip import holds_a_whole_window, middle_window
from humdex.search.methods.soundcompass.nearest import nearest_windows
from humdex.search.query import Query

CONFIDENCE_WEIGHTS = (-2.42, -0.47, 4.72, -6.21, -1.12, 1.23, 0.03, -0.13)  # from bench.papers.fit_confidence

_WINDOWS_PER_SONG = 8  # how many neighbours to fetch at first for each song wanted


class SoundCompass(Method):
    needs_tempo = True

    def __init__(self, melodies: MelodyTable, windows: WindowSet, parameters: CompassParameters) -> None:
        self._melodies = melodies
        self._windows = windows
        self._parameters = parameters

    def has_enough(self, query: Query) -> bool:
        """Whether a recording has run for a whole window from its first note, and so can stop."""
        return holds_a_whole_window(query, self._parameters)

    def warm_up(self, query: Query, one_song: MelodyTable) -> None:
        parameters = CompassParameters()
        SoundCompass(one_song, build_windows(one_song, parameters), parameters).rank(query, 1)

    def rank(self, query: Query, limit: int, allowed: Bools | None = None) -> list[Hit]:
        return self.rank_with_evidence(query, limit, allowed)[0]

    def rank_with_evidence(self, query: Query, limit: int, allowed: Bools | None = None) -> tuple[list[Hit], Evidence]:
        parameters, arrays = self._parameters, self._windows.arrays
        window = middle_window(query, parameters)
        rows, distances = self._nearest_window_of_each_song(window.vector, max(limit, RIVALS), allowed)
        evidence = Evidence(
            misfits=distances / max(float(np.abs(window.vector).sum()), 1.0),
            steps=int(np.count_nonzero(np.diff(window.vector))),
            songs=self._melodies.count_songs(allowed),
        )
        beats = np.arange(parameters.window_beats + 1)
        query_seconds = np.maximum(window.start_seconds + beats * window.beat_seconds, 0).astype(np.float32)
        hits = [
            Hit(
                melody=int(arrays["melody"][row]),
                distance=float(distance),
                confidence=float(confidence),
                key_shift_semitones=window.base_semitones - float(arrays["base_tone"][row]),
                query_seconds=query_seconds,
                song_seconds=self._song_seconds(int(arrays["melody"][row]), arrays["start_beats"][row] + beats),
                tune=int(arrays["melody"][row]),
            )
            for row, distance, confidence in zip(
                rows[:limit], distances, evidence.confidences(CONFIDENCE_WEIGHTS), strict=False
            )
        ]
        return hits, evidence

    def _nearest_window_of_each_song(self, vector: Floats, songs: int, allowed: Bools | None) -> tuple[Longs, Doubles]:
        melody, wanted = self._windows.arrays["melody"], songs * _WINDOWS_PER_SONG
        is_allowed = None if allowed is None else allowed[self._melodies.song][melody]
        while True:
            rows, distances = nearest_windows(self._windows, vector, wanted, is_allowed)
            nearest = self._melodies.first_of_each_song(melody[rows])[:songs]
            if len(nearest) == songs or len(rows) < wanted:
                return rows[nearest], distances[nearest].astype(np.float64)
            wanted *= _WINDOWS_PER_SONG

    def _song_seconds(self, melody: int, beats: Doubles) -> Floats:
        notes = self._melodies[melody]
        known_beats = np.append(notes.onset_beats, notes.onset_beats[-1] + notes.duration_beats[-1])
        known_seconds = np.append(notes.onset_seconds, notes.onset_seconds[-1] + notes.duration_seconds[-1])
        return np.asarray(np.interp(beats, known_beats, known_seconds), np.float32)
