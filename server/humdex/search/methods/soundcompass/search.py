"""SoundCompass (Kosugi and others): the middle window of a clip hummed to a metronome, by city-block distance."""

from functools import cached_property

import faiss
import numpy as np

from humdex.indexer.windows.soundcompass import CompassParameters, build_windows
from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.melody import MelodyTable
from humdex.search.methods.gap_confidence import RIVALS, Evidence
from humdex.search.methods.interface import Hit, Method
from humdex.search.methods.soundcompass.clip import holds_a_whole_window, middle_window
from humdex.search.methods.soundcompass.nearest import nearest_windows, whole_index
from humdex.search.query import Query

CONFIDENCE_WEIGHTS = (-2.17, -0.58, 4.61, -6.19, -1.37, 1.15, 0.23, -0.17)  # from bench.papers.fit_confidence

_WINDOWS_PER_SONG = 8  # how many neighbours to fetch at first for each song wanted


class SoundCompass(Method):
    needs_tempo = True

    def __init__(self, melodies: MelodyTable, windows: WindowSet, parameters: CompassParameters) -> None:
        self._melodies = melodies
        self._windows = windows
        self._parameters = parameters

    @cached_property
    def _whole(self) -> faiss.Index | None:
        return whole_index(self._windows)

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
        listed = rows[:limit]
        columns = (
            arrays["melody"][listed].tolist(),
            distances.tolist(),
            evidence.confidences(CONFIDENCE_WEIGHTS).tolist(),
            arrays["base_tone"][listed].tolist(),
            arrays["start_beats"][listed, None] + beats,
        )
        hits = [
            Hit(
                melody=melody,
                distance=distance,
                confidence=confidence,
                key_shift_semitones=window.base_semitones - base_tone,
                query_seconds=query_seconds,
                song_seconds=self._song_seconds(melody, song_beats),
                tune=melody,
            )
            for melody, distance, confidence, base_tone, song_beats in zip(*columns, strict=False)
        ]
        return hits, evidence

    def _nearest_window_of_each_song(self, vector: Floats, songs: int, allowed: Bools | None) -> tuple[Longs, Doubles]:
        melody, wanted = self._windows.arrays["melody"], songs * _WINDOWS_PER_SONG
        is_allowed = None if allowed is None else allowed[self._melodies.song][melody]
        while True:
            rows, distances = nearest_windows(self._windows, vector, wanted, is_allowed, self._whole)
            nearest = self._melodies.first_of_each_song(melody[rows])[:songs]
            if len(nearest) == songs or len(rows) < wanted:
                return rows[nearest], distances[nearest].astype(np.float64)
            wanted *= _WINDOWS_PER_SONG

    def _song_seconds(self, melody: int, beats: Doubles) -> Floats:
        notes, (first, end) = self._melodies.notes, self._melodies.first_note[melody : melody + 2].tolist()
        known_beats, known_seconds = known = np.empty((2, end - first + 1))
        known[0, :-1], known[1, :-1] = notes.onset_beats[first:end], notes.onset_seconds[first:end]
        known_beats[-1] = notes.onset_beats[end - 1] + notes.duration_beats[end - 1]
        known_seconds[-1] = notes.onset_seconds[end - 1] + notes.duration_seconds[end - 1]
        return np.asarray(np.interp(beats, known_beats, known_seconds), np.float32)
