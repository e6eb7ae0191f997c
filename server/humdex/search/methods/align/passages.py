"""Aligned passages, each seen as a whole."""

from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from humdex.music.arrays import Doubles, Longs
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.aligner import Paths
from humdex.search.methods.align.contour import Contour
from humdex.search.methods.align.metronome import log_odds_of_tempo
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.interface import Hit

TERMS = ("path", "out_of_tune", "off_the_beat")


_TEMPO_DOUBT_OCTAVES = 0.05
_RIVAL_TUNES = 6  # passages further down have no confidence to share
_SAME_PITCH_SHARE = 0.85  # of the hum
_SAME_INTERVALS_SHARE, _TUNE_NOTES = 0.65, 32  # of the pairs of intervals in so many notes


def _mean(values: Doubles, weights: Doubles) -> Doubles:
    return np.asarray(np.einsum("ij,ij->i", values, weights) / weights.sum(axis=1))[:, None]


def _centre(values: Doubles, weights: Doubles) -> Doubles:
    """A mean that a few wrong notes do not move."""
    return _mean(values, weights / (1 + (values - _mean(values, weights)) ** 2))


def _scatter(semitones: Doubles, weights: Doubles) -> Doubles:
    """The usual distance from the centre, plus what even a good singer is off by."""
    return _mean(np.minimum(abs(semitones - _centre(semitones, weights)), 3), weights) + 0.2


def _slope(x: Doubles, y: Doubles, weights: Doubles) -> Doubles:
    x = x - _mean(x, weights)
    return _mean(x * y, weights) / (_mean(x * x, weights) + 1e-4)


class Passages:
    """Tables have a column for each cut of the hum but the last. Those at which no note starts weigh almost nothing."""

    def __init__(self, contour: Contour, hum: Segments, melody: Longs, paths: Paths, melodies: MelodyTable) -> None:
        self.melody, self._first_note_of_melody, notes = melody, melodies.first_note, melodies.notes
        self._contour, self._hum, self._paths, self._notes = contour, hum, paths, notes
        self._note = paths.note[:, :-1]
        self._first_notes = self._note[np.arange(len(melody)), (self._note >= 0).argmax(axis=1)]
        cut = np.arange(self._note.shape[1])
        segment = cut, np.maximum(paths.end_cut[:, :-1] - cut - 1, 0)
        self._starts: Doubles = np.where(self._note >= 0, 1, 1e-9)
        self._weight: Doubles = hum.weight[segment] * self._starts + 1e-9
        self._sung: Doubles = hum.semitones[segment].astype(np.float64)
        self._written: Doubles = notes.semitones[self._note].astype(np.float64)
        self._heard_seconds: Doubles = np.broadcast_to(
            contour.clip_seconds[hum.cut_frames[:-1]], self._note.shape
        ).astype(np.float64)
        self._key_shift = _centre(self._sung - self._written, self._weight)
        scale = np.clip(_slope(self._written, self._sung, self._weight), 0.4, 1.3)
        self._out_of_tune = _scatter(self._sung - scale * self._written, self._weight)

    def better_than_one_note(self, passage: int) -> float:
        """The logarithm of how many times closer the hum keeps to this passage than to a single pitch."""
        return float(
            np.log(_scatter(self._sung[[passage]], self._weight[[passage]]) / self._out_of_tune[passage]).item()
        )

    def terms(self) -> Doubles:
        """[passage, TERMS]. The path judges each note by its neighbours, so these add what holds throughout: one key,
        with all intervals scaled alike, and one tempo. Logarithms judge each singer by their own standard."""
        written_seconds = self._notes.onset_seconds[self._note].astype(np.float64)
        late = self._heard_seconds - _slope(written_seconds, self._heard_seconds, self._starts) * written_seconds
        off_the_beat = _mean(abs(late - _mean(late, self._starts)), self._starts)

        tens_of_notes = self._hum.change.sum() / 10
        wholes = tens_of_notes * np.log(np.hstack([self._out_of_tune, off_the_beat + 0.02]))
        return np.column_stack([self._paths.cost, wholes])

    def tempo_log_odds(self, tempo_bpm: float | None) -> Doubles:
        if tempo_bpm is None:
            return np.zeros(len(self.melody))
        beats = self._notes.onset_beats[self._note].astype(np.float64)
        return log_odds_of_tempo(
            60 * _slope(self._heard_seconds, beats, self._starts)[:, 0], tempo_bpm, _TEMPO_DOUBT_OCTAVES
        )

    def tunes(self, best_first: Longs) -> Longs:
        """For each passage, the best passage that holds the same tune, which may be itself.

        Two that agree on a short hum may still be different tunes, so their melodies must also go on alike.
        """
        sounding = np.maximum.accumulate(self._note, axis=1)
        pitch = self._notes.semitones[np.where(sounding < 0, self._first_notes[:, None], sounding)]
        share = np.diff(self._hum.sounded_seconds) / self._hum.sounded_seconds[-1]
        leader = np.arange(len(pitch))
        rivals = best_first[:_RIVAL_TUNES]
        apart = pitch[None] - pitch[rivals, None]
        key = np.rint(self._key_shift[rivals, None] - self._key_shift[None]).astype(np.float32)
        alike = (abs(apart - key) < 0.5).astype(np.float32) @ share >= _SAME_PITCH_SHARE
        for place, passage in zip(*np.nonzero(alike), strict=True):
            rival = rivals[place]
            free = passage != rival and leader[passage] == passage and passage not in rivals[:place]
            if free and leader[rival] == rival and self._go_on_alike(rival, passage):
                leader[passage] = rival
        return leader

    def _go_on_alike(self, *pair: int) -> bool:
        first, bounds = self._first_notes[list(pair)], self._first_note_of_melody
        melody = self.melody[list(pair)]
        after = min(int((bounds[melody + 1] - first).min()), _TUNE_NOTES)
        before = min(int((first - bounds[melody]).min()), _TUNE_NOTES - after)
        if before + after < min(_TUNE_NOTES, 0.8 * (bounds[melody + 1] - bounds[melody]).min()):
            return False  # one melody ends about where the other begins
        steps = (np.diff(np.rint(self._notes.semitones[note - before : note + after])) for note in first)
        one, other = (list(pairwise(intervals[intervals != 0].tolist())) for intervals in steps)
        return SequenceMatcher(None, one, other).ratio() >= _SAME_INTERVALS_SHARE

    def hits(self, passages: Longs, distances: Doubles, confidences: Doubles, tunes: Longs) -> list[Hit]:
        """`distances`, `confidences` and `tunes` have a value for every passage."""
        note, row = self._note[passages], np.arange(len(passages))
        last_cut = note.argmax(axis=1)
        last_note, end_frame = note[row, last_cut], self._hum.cut_frames[self._paths.end_cut[passages, last_cut]]
        # Each row holds the notes' starts, and then the end of the last.
        kept = np.column_stack([note >= 0, np.ones(len(note), np.bool_)])
        song_end = self._notes.onset_seconds[last_note] + self._notes.duration_seconds[last_note]
        song_seconds = np.column_stack([self._notes.onset_seconds[note], song_end])[kept]
        hum_seconds = np.column_stack([self._heard_seconds[passages], self._contour.clip_seconds[end_frame - 1]])
        query_seconds = hum_seconds[kept].astype(np.float32)
        spans = (slice(*span) for span in pairwise([0, *np.cumsum(kept.sum(axis=1)).tolist()]))
        columns = (column[passages].tolist() for column in (self.melody, distances, confidences, self._key_shift[:, 0]))
        tune_melodies = self.melody[tunes[passages]].tolist()
        return [
            Hit(melody, distance, confidence, key_shift, query_seconds[span], song_seconds[span], tune)
            for span, melody, distance, confidence, key_shift, tune in zip(spans, *columns, tune_melodies, strict=True)
        ]
