"""From shortlisted places to songs in order, each with its confidence."""

from dataclasses import dataclass

import numpy as np

from humdex.music.arrays import Doubles, Longs
from humdex.music.melody import MelodyTable
from humdex.search.methods.align import aligner, confidence, passages
from humdex.search.methods.align.bands import bands_of
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour
from humdex.search.methods.align.note_cost import Drift
from humdex.search.methods.align.passages import Passages
from humdex.search.methods.align.rescoring import Rescorer
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.shortlist import Placements
from humdex.search.methods.align.sung_notes import SungNotes
from humdex.search.methods.align.tempo import log_odds_of_stretch
from humdex.search.methods.align.versions import leaders_of, tunes_of
from humdex.search.methods.align.weights import Weights

_BAND, _FINALIST_BAND = 0.7, 1.5  # how far an alignment may stray from a steady pace; wider is slower


@dataclass(frozen=True)
class Finalists:
    """The best passage of each of the best songs. A lower score is better.

    `passages` and `scores` go on with the cohort, which is never listed.
    """

    passages: Passages
    places: Placements
    scores: Doubles
    leads: Doubles  # over the cohort
    tunes: Longs  # for each passage, the best one that holds the same tune
    confidence_terms: Doubles
    confidences: Doubles
    order: Longs


class Ranker:
    def __init__(self, melodies: MelodyTable, songs: SungNotes, weights: Weights) -> None:
        self._melodies, self._songs, self._rescorer = melodies, songs, Rescorer.load()
        path_weights = np.array([weights.path[term] for term in aligner.TERMS], np.float32)
        self._aligner = aligner.Aligner(songs, path_weights, Drift(**weights.drift))
        self._passage_weights = np.array([weights.passage[term] for term in passages.TERMS])
        self._confidence_weights = np.array([weights.confidence[term] for term in confidence.TERMS])
        self._sharpness, self._stretch_weight = weights.confidence[confidence.SHARPNESS], weights.passage["stretch"]

    def paths(self, hum: Segments, places: Placements, *, retrace: bool) -> aligner.Paths:
        seconds, width = hum.cut_frames / FRAMES_PER_SECOND, _FINALIST_BAND if retrace else _BAND
        return self._aligner.paths(hum, bands_of(places, seconds, self._songs, width), retrace=retrace)

    def passages(self, contour: Contour, hum: Segments, places: Placements) -> tuple[Passages, Longs]:
        """The passages, and which of `places` they are: a path may pass over the whole hum, and then has none."""
        paths = self.paths(hum, places, retrace=True)
        sung = np.flatnonzero((paths.note >= 0).any(axis=1))
        if len(sung) < len(paths.cost):
            paths = aligner.Paths._make(column[sung] for column in paths)
        return Passages(contour, hum, places.melody[sung], paths, self._melodies, self._songs), sung

    def best_first(self, hum: Segments, places: Placements) -> Longs:
        """The places that can be aligned, by a quick alignment."""
        costs = self.paths(hum, places, retrace=False).cost - self._stretch_weight * log_odds_of_stretch(places.stretch)
        return np.argsort(costs, kind="stable")[: np.count_nonzero(np.isfinite(costs))]

    def finalists(
        self, contour: Contour, hum: Segments, places: Placements, tempo_bpm: float | None, count: int
    ) -> Finalists | None:
        if not len(aligned := self.best_first(hum, places)):
            return None
        best_of_songs = aligned[self._melodies.first_of_each_song(places.melody[aligned])]
        best = best_of_songs[:count]
        chosen = np.append(best, aligned[(confidence.COHORT * len(aligned)).astype(int)])
        judged, sung = self.passages(contour, hum, places.of(chosen))
        if not (count := int(np.count_nonzero(sung < len(best)))):
            return None
        scores = judged.terms(self._rescorer) @ self._passage_weights - judged.tempo_log_odds(tempo_bpm)
        leads = (scores[count:].mean() if len(scores) > count else scores.max()) - scores[:count]
        tunes, first = tunes_of(*judged.likeness(count), scores[:count]), int(leads.argmax())

        perfect, tuneful = confidence.perfect_cost(hum, self._aligner.prices(hum)), judged.better_than_one_note(first)
        cost = judged.path_costs[first] - perfect
        terms = confidence.terms_of(
            hum, perfect, leads[leaders_of(tunes)], cost, tuneful, len(aligned), len(best_of_songs)
        )
        confidences = confidence.probabilities(terms @ self._confidence_weights + self._sharpness * leads, tunes)
        confidences *= confidence.chance_of_a_tune(tuneful, cost / hum.sounded_seconds[-1])
        scores -= self._passage_weights[0] * perfect
        order = np.lexsort((-leads, -confidences))
        return Finalists(judged, places.of(chosen[sung[:count]]), scores, leads, tunes, terms, confidences, order)
