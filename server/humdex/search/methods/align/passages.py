"""Aligned passages, each seen as a whole."""

from itertools import pairwise

import numpy as np

from humdex.music.arrays import Doubles, Floats, Longs, read_only
from humdex.music.jit import kernel
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.aligner import Paths
from humdex.search.methods.align.contour import Contour
from humdex.search.methods.align.rescoring import Rescorer, features_of
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.sung_notes import SungNotes
from humdex.search.methods.align.tempo import log_odds_of_stretch, log_odds_of_tempo
from humdex.search.methods.align.versions import agreement_on, shared_figures
from humdex.search.methods.align.wholes import wholes_of
from humdex.search.methods.interface import Hit

TERMS = ("path", "out_of_tune", "off_the_beat", "rescorer", "stretch", "later_melody")

_TEMPO_SIGMA_OCTAVES = 0.05


@kernel
def _moments(
    paths: Paths, passages: Longs, cut_frames: Longs, clip_seconds: Floats, onsets: Floats, durations: Floats
) -> tuple[Floats, Floats, Longs]:
    """When each note starts and then the last one ends, in the hum and in the song, and where each passage's stop."""
    seconds, ends = np.empty((2, len(passages) * len(cut_frames)), np.float32), np.empty(len(passages), np.int64)
    moment = 0
    for place, p in enumerate(passages):
        for cut in range(len(cut_frames) - 1):
            note = paths.note[p, cut]
            if note >= 0:
                seconds[0, moment], seconds[1, moment] = clip_seconds[cut_frames[cut]], onsets[note]
                moment += 1
                seconds[0, moment] = clip_seconds[cut_frames[paths.end_cut[p, cut]] - 1]
                seconds[1, moment] = onsets[note] + durations[note]
        moment += 1
        ends[place] = moment
    return seconds[0], seconds[1], ends


class Passages:
    """The aligner's paths for one hum, each of which sings at least one note."""

    def __init__(
        self, contour: Contour, hum: Segments, melody: Longs, paths: Paths, melodies: MelodyTable, songs: SungNotes
    ) -> None:
        self.melody, self.path_costs, notes = melody, paths.cost, melodies.notes
        self._melodies, self._songs = melodies, songs
        self._contour, self._hum, self._paths, self._notes = contour, hum, paths, notes
        onsets = read_only(notes.onset_seconds), read_only(notes.onset_beats)
        self._wholes = wholes_of(hum, contour.clip_seconds, paths, songs, *onsets)

    def better_than_one_note(self, passage: int) -> float:
        """The logarithm of how many times closer the hum keeps to this passage than to a single pitch."""
        return float(self._wholes.off_one_note[passage] - self._wholes.out_of_tune[passage])

    def features(self) -> Floats:
        key, stretch = self._wholes.key_shift, self._wholes.stretch
        return features_of(self._hum, self._songs, self._paths.note, self._paths.end_cut, key, stretch)

    def terms(self, rescorer: Rescorer) -> Doubles:
        """(passages, TERMS). People hum the part that is likeliest to be the tune more than a song's later melodies."""
        song = self._melodies.song
        is_later = (self.melody > 0) & (song[self.melody] == song[self.melody - 1])
        return np.column_stack(
            [self.misfits(), rescorer(self.features()), -log_odds_of_stretch(self._wholes.stretch), is_later]
        )

    def misfits(self) -> Doubles:
        """The first three TERMS. The path judges each note by its neighbours, so the others add what holds throughout:
        one key, with all intervals scaled alike, and one tempo. Logarithms judge each singer by their own standard."""
        tens_of_notes, wholes = self._hum.change.sum() / 10, self._wholes
        return np.array([self.path_costs, tens_of_notes * wholes.out_of_tune, tens_of_notes * wholes.off_the_beat]).T

    def tempo_log_odds(self, tempo_bpm: float | None) -> Doubles:
        if tempo_bpm is None:
            return np.zeros(len(self.melody))
        return log_odds_of_tempo(self._wholes.hummed_bpm, tempo_bpm, _TEMPO_SIGMA_OCTAVES)

    def likeness(self, count: int) -> tuple[Doubles, Doubles]:
        """For each two of the first passages: the share of the hum on which they agree, and their `shared_figures`."""
        note, semitones = self._paths.note[:count], read_only(self._notes.semitones)
        agreement, first, last = agreement_on(self._hum.sounded_seconds, semitones, note, self._wholes.key_shift)
        return agreement, shared_figures(
            semitones, read_only(self._melodies.first_note), self.melody[:count], first, last
        )

    def hits(self, passages: Longs, distances: Doubles, confidences: Doubles, tunes: Longs) -> list[Hit]:
        """`distances`, `confidences` and `tunes` have a value for every passage."""
        times = read_only(self._notes.onset_seconds), read_only(self._notes.duration_seconds)
        query_seconds, song_seconds, ends = _moments(
            self._paths, passages, self._hum.cut_frames, self._contour.clip_seconds, *times
        )
        spans = (slice(*span) for span in pairwise([0, *ends.tolist()]))
        columns = (each[passages].tolist() for each in (self.melody, distances, confidences, self._wholes.key_shift))
        tune_melodies = self.melody[tunes[passages]].tolist()
        return [
            Hit(melody, distance, confidence, key_shift, query_seconds[span], song_seconds[span], tune)
            for span, melody, distance, confidence, key_shift, tune in zip(spans, *columns, tune_melodies, strict=True)
        ]
