"""The whistling paper's system as a search method. `edit-distance` and `ngram` are two settings of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.errors.refusal import Reason, Refusal
from humdex.music.arrays import Bools, Floats
from humdex.music.melody import MelodyTable
from humdex.search.methods.gap_confidence import RIVALS, Evidence
from humdex.search.methods.interface import Hit, Method
from humdex.search.methods.whistle.edit_distance import EditDistance
from humdex.search.methods.whistle.heard_notes import HeardNotes, NoteFrequency, peak_pitch, split_into_notes
from humdex.search.methods.whistle.ngram import NGrams
from humdex.search.methods.whistle.note_sequences import Feature, Matcher, Normalisation, normalise, notes_per_value
from humdex.search.query import Query

_LOWEST_WHISTLE_SEMITONES = 72  # C5


@dataclass(frozen=True)
class NoteSettings:
    distance: EditDistance | NGrams
    normalisation: Normalisation = "relative"
    duration_weight: float = 0.0  # 0 compares frequencies, 1 durations, and between them a weighted sum of both
    note_frequency: NoteFrequency = "median"
    most_notes: int = 100  # later notes are left out, which bounds the time of a search


EDIT_DISTANCE = NoteSettings(EditDistance())
NGRAM = NoteSettings(NGrams())

# Fitted by bench.papers.fit_confidence for these two settings alone. Any other gives no confidence.
CONFIDENCE_WEIGHTS = {
    EDIT_DISTANCE: (-3.42, -1.15, 9.07, -13.71, -4.72, 3.92, 1.47, -0.16),
    NGRAM: (-2.44, -0.02, 2.11, -3.2, -0.44, 0.6, 0.39, -0.42),
}
_MOST_NGRAM_CONFIDENCE = 0.75  # its surest answers are still wrong about one time in six


def notes_of(query: Query, frequency: NoteFrequency) -> HeardNotes:
    """The query's own notes if it has them, and otherwise those that the paper would hear."""
    if query.notes is not None:
        return HeardNotes(query.notes.semitones, query.notes.onset_seconds, query.notes.duration_seconds)
    track = query.track
    voiced = track.semitones[track.semitones > 0]
    # The strongest peak of a voice is often an overtone, so only a whistle is heard by its peak.
    if query.samples is not None and len(voiced) and np.median(voiced) >= _LOWEST_WHISTLE_SEMITONES:
        track = peak_pitch(query.samples, SAMPLE_RATE_HZ)
    return split_into_notes(track, frequency)


class NoteSearch(Method):
    """Costs nothing until its first search, which derives the songs' sequences from the melodies."""

    def __init__(self, melodies: MelodyTable, settings: NoteSettings) -> None:
        self._melodies = melodies
        self._settings = settings
        weights: dict[Feature, float] = {
            "frequency": 1 - settings.duration_weight,
            "duration": settings.duration_weight,
        }
        self._weights = {feature: weight for feature, weight in weights.items() if weight > 0}

    def distances(self, notes: HeardNotes) -> Floats:
        """The distance to each melody."""
        parts = [
            weight * self._matchers[feature].distances(self._sequence(notes, feature))
            for feature, weight in self._weights.items()
        ]
        return np.asarray(sum(parts), np.float32)

    def warm_up(self, query: Query, one_song: MelodyTable) -> None:
        NoteSearch(one_song, self._settings).rank(query, 1)

    def rank(self, query: Query, limit: int, allowed: Bools | None = None) -> list[Hit]:
        if not self._melodies.count_songs(allowed):
            return []
        return self.rank_with_evidence(query, limit, allowed)[0]

    def rank_with_evidence(self, query: Query, limit: int, allowed: Bools | None = None) -> tuple[list[Hit], Evidence]:
        settings, table = self._settings, self._melodies
        notes = notes_of(query, settings.note_frequency).first(settings.most_notes)
        extra_notes = notes_per_value(settings.normalisation) - 1
        fewest = extra_notes + (settings.distance.n if isinstance(settings.distance, NGrams) else 2)
        if len(notes) < fewest:
            raise Refusal(
                Reason.TOO_SHORT,
                f"this method needs {fewest} separate notes or more, and heard {len(notes)}:"
                " give more of the tune, or use another method",
            )
        distances = self.distances(notes)
        order = np.argsort(distances, kind="stable")
        if allowed is not None:
            order = order[allowed[table.song[order]]]
        melodies = order[table.first_of_each_song(order)[: max(limit, RIVALS)]]

        feature = max(self._weights, key=self._weights.__getitem__)
        matcher, sequence = self._matchers[feature], self._sequence(notes, feature)
        evidence = Evidence(
            misfits=distances[melodies].astype(np.float64) / matcher.worst(sequence),
            steps=int(np.count_nonzero(np.abs(np.diff(notes.semitones)) > 0.5)),
            songs=table.count_songs(allowed),
        )
        weights = CONFIDENCE_WEIGHTS.get(settings)
        confidences = evidence.confidences(weights) if weights else np.zeros(len(melodies))
        if settings == NGRAM:
            confidences = np.minimum(confidences, _MOST_NGRAM_CONFIDENCE)
        query_seconds = np.array([notes.onset_seconds[0], notes.onset_seconds[-1] + notes.duration_seconds[-1]])
        hits = []
        for melody, confidence, (start, end) in zip(
            melodies.tolist(), confidences.tolist(), matcher.places(sequence, melodies[:limit]), strict=False
        ):
            passage = table[melody][start : max(end + extra_notes, start + 1)]
            song_seconds = np.array(
                [passage.onset_seconds[0], passage.onset_seconds[-1] + passage.duration_seconds[-1]]
            )
            key_shift = float(notes.semitones.mean() - passage.semitones.mean())
            hits.append(
                Hit(melody, float(distances[melody]), confidence, key_shift, query_seconds, song_seconds, tune=melody)
            )
        return hits, evidence

    @cached_property
    def _matchers(self) -> dict[Feature, Matcher]:
        table, settings = self._melodies, self._settings
        return {
            feature: settings.distance.matcher(
                normalise(table.notes, table.first_note, feature, settings.normalisation)
            )
            for feature in self._weights
        }

    def _sequence(self, notes: HeardNotes, feature: Feature) -> Floats:
        return normalise(notes, np.array([0, len(notes)], np.int32), feature, self._settings.normalisation).values
