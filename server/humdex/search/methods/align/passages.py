"""Aligned passages, each seen as a whole."""

from itertools import pairwise

import numpy as np

from humdex.music.arrays import Doubles, Floats, Longs, read_only
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.aligner import Paths
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour
from humdex.search.methods.align.rescoring import Rescorer, features_of
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.sung_notes import SungNotes
from humdex.search.methods.align.tempo import log_odds_of_stretch, log_odds_of_tempo
from humdex.search.methods.align.versions import shared_figures
from humdex.search.methods.interface import Hit

TERMS = ("path", "out_of_tune", "off_the_beat", "rescorer", "stretch", "later_melody")

_TEMPO_SIGMA_OCTAVES = 0.05
_GOOD_SEMITONES, _GOOD_SECONDS = 0.2, 0.02  # what even a good singer is off by
_WORST_SEMITONES = 3  # a note that is further off is simply wrong
_NARROWEST, _WIDEST = 0.4, 1.3  # the size at which anyone sings intervals


def _mean(values: Doubles, weights: Doubles) -> Doubles:
    return np.asarray(np.einsum("ij,ij->i", values, weights) / weights.sum(axis=1))[:, None]


def _centre(values: Doubles, weights: Doubles) -> Doubles:
    """A mean that a few wrong notes do not move."""
    return _mean(values, weights / (1 + (values - _mean(values, weights)) ** 2))


def _scatter(semitones: Doubles, weights: Doubles) -> Doubles:
    """The usual distance from the centre, plus what even a good singer is off by."""
    return _mean(np.minimum(abs(semitones - _centre(semitones, weights)), _WORST_SEMITONES), weights) + _GOOD_SEMITONES


def _slope(x: Doubles, y: Doubles, weights: Doubles) -> Doubles:
    x = x - _mean(x, weights)
    return _mean(x * y, weights) / (_mean(x * x, weights) + 1e-4)


class Passages:
    """Tables have a column for each cut of the hum but the last. Those at which no note starts weigh almost nothing."""

    def __init__(
        self, contour: Contour, hum: Segments, melody: Longs, paths: Paths, melodies: MelodyTable, songs: SungNotes
    ) -> None:
        self.melody, self.path_costs, notes = melody, paths.cost, melodies.notes
        self._melodies, self._songs = melodies, songs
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
        scale = np.clip(_slope(self._written, self._sung, self._weight), _NARROWEST, _WIDEST)
        self._out_of_tune = _scatter(self._sung - scale * self._written, self._weight)
        cut_seconds = np.broadcast_to(hum.cut_frames[:-1] / FRAMES_PER_SECOND, self._note.shape)
        sung_seconds = songs.seconds(self._first_notes[:, None], np.maximum(self._note, self._first_notes[:, None]))
        self._stretch = _slope(sung_seconds, cut_seconds, self._starts)[:, 0].clip(0.1, 10)

    def better_than_one_note(self, passage: int) -> float:
        """The logarithm of how many times closer the hum keeps to this passage than to a single pitch."""
        return float(
            np.log(_scatter(self._sung[[passage]], self._weight[[passage]]) / self._out_of_tune[passage]).item()
        )

    def features(self) -> Floats:
        key, stretch = self._key_shift[:, 0].astype(np.float32), self._stretch.astype(np.float32)
        return features_of(self._hum, self._songs, self._paths.note, self._paths.end_cut, key, stretch)

    def terms(self, rescorer: Rescorer) -> Doubles:
        """(passages, TERMS). People hum the part that is likeliest to be the tune more than a song's later melodies."""
        song = self._melodies.song
        is_later = (self.melody > 0) & (song[self.melody] == song[self.melody - 1])
        return np.column_stack(
            [self.misfits(), rescorer(self.features()), -log_odds_of_stretch(self._stretch), is_later]
        )

    def misfits(self) -> Doubles:
        """The first three TERMS. The path judges each note by its neighbours, so the others add what holds throughout:
        one key, with all intervals scaled alike, and one tempo. Logarithms judge each singer by their own standard."""
        written_seconds = self._notes.onset_seconds[self._note].astype(np.float64)
        late = self._heard_seconds - _slope(written_seconds, self._heard_seconds, self._starts) * written_seconds
        off_the_beat = _mean(abs(late - _mean(late, self._starts)), self._starts) + _GOOD_SECONDS
        tens_of_notes = self._hum.change.sum() / 10
        wholes = np.hstack([self._out_of_tune / _GOOD_SEMITONES, off_the_beat / _GOOD_SECONDS])
        return np.column_stack([self._paths.cost, tens_of_notes * np.log(wholes)])

    def tempo_log_odds(self, tempo_bpm: float | None) -> Doubles:
        if tempo_bpm is None:
            return np.zeros(len(self.melody))
        beats = self._notes.onset_beats[self._note].astype(np.float64)
        return log_odds_of_tempo(
            60 * _slope(self._heard_seconds, beats, self._starts)[:, 0], tempo_bpm, _TEMPO_SIGMA_OCTAVES
        )

    def likeness(self, count: int) -> tuple[Doubles, Doubles]:
        """For each two of the first passages: the share of the hum on which they agree, and their `shared_figures`."""
        first, sounding = self._first_notes[:count], np.maximum.accumulate(self._note[:count], axis=1)
        pitch = self._notes.semitones[np.where(sounding < 0, first[:, None], sounding)]
        share = np.diff(self._hum.sounded_seconds) / self._hum.sounded_seconds[-1]
        key = np.rint(self._key_shift[:count, None] - self._key_shift[None, :count]).astype(np.float32)
        agreement = (abs(pitch[None] - pitch[:, None] - key) < 0.5).astype(np.float32) @ share
        tables = read_only(self._notes.semitones), read_only(self._melodies.first_note)
        return agreement, shared_figures(
            *tables, self.melody[:count], first.astype(np.int64), sounding[:, -1].astype(np.int64)
        )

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
