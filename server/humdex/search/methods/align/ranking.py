"""From shortlisted places to songs in order, each with its confidence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Bools, Doubles, Longs
from humdex.music.melody import MelodyTable
from humdex.search.methods.align import aligner, confidence, passages, recordings
from humdex.search.methods.align.bands import bands_of
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour
from humdex.search.methods.align.note_cost import Drift
from humdex.search.methods.align.passages import Passages
from humdex.search.methods.align.recordings import Recordings
from humdex.search.methods.align.rescoring import Rescorer
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.shortlist import Placements
from humdex.search.methods.align.sung_notes import SungNotes
from humdex.search.methods.align.tempo import log_odds_of_stretch
from humdex.search.methods.align.versions import leaders_of, tunes_of
from humdex.search.methods.align.weights import Weights

_BAND, _FINALIST_BAND = 0.7, 1.5  # how far an alignment may stray from a steady pace; wider is slower
_LIKELY = 0.5  # a written song that is this sure by itself does not have recordings of its tune as rivals
_OUT_OF_THE_RUNNING = -1e3
_WITNESSES = 4
# Taken from a recording's lead where all its rivals are written. A contour fits any hum somewhere, so with less,
# recordings crowd out written songs whenever the hum is poor. With more, they are themselves found less often.
_HANDICAP_AMONG_WRITTEN = 2.0


@dataclass(frozen=True)
class Finalists:
    """The best passage of each of the best songs. A lower score is better.

    `passages` and `scores` go on with the cohort, which is never listed.
    """

    passages: Passages
    places: Placements
    scores: Doubles
    leads: Doubles  # over the cohort
    recording_terms: Doubles  # of the first passages, which are those of recordings
    tunes: Longs  # for each passage, the best one that holds the same tune
    confidence_terms: Doubles
    confidences: Doubles
    order: Longs


class _Choice(NamedTuple):
    """Which placements are judged as whole passages, and among how many."""

    recorded: Longs
    written: Longs
    cohort: Longs
    recorded_cohort: Longs
    contour_fits: Doubles  # of `recorded`
    aligned_places: int
    are_recorded: Bools  # for each song that was aligned

    @property
    def groups(self) -> tuple[Longs, ...]:
        return self.recorded, self.written, self.cohort, self.recorded_cohort


def best_first(costs: Doubles) -> Longs:
    """Without those that are infinite."""
    return np.argsort(costs, kind="stable")[: np.count_nonzero(np.isfinite(costs))]


class Ranker:
    def __init__(self, melodies: MelodyTable, songs: SungNotes, weights: Weights, recorded: Recordings | None) -> None:
        self._melodies, self._songs, self._rescorer = melodies, songs, Rescorer.load()
        path_weights = np.array([weights.path[term] for term in aligner.TERMS], np.float32)
        self._aligner = aligner.Aligner(songs, path_weights, Drift(**weights.drift))
        self._passage_weights = np.array([weights.passage[term] for term in passages.TERMS])
        self._confidence_weights = np.array([weights.confidence[term] for term in confidence.TERMS])
        self._recordings = recorded
        self._recording_weights = np.array([weights.recording[term] for term in recordings.TERMS])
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

    def quick_costs(self, hum: Segments, places: Placements) -> Doubles:
        """Infinite for a place that cannot be aligned."""
        return self.paths(hum, places, retrace=False).cost - self._stretch_weight * log_odds_of_stretch(places.stretch)

    def finalists(
        self, contour: Contour, hum: Segments, places: Placements, tempo_bpm: float | None, count: int, scanned: int = 0
    ) -> Finalists | None:
        """Of up to `count` written songs, and as many recordings. The last `scanned` places come from their scan."""
        if not (choice := self._choose(contour, hum, places, count, scanned)):
            return None
        chosen = np.concatenate(choice.groups)
        judged, sung = self.passages(contour, hum, places.of(chosen))
        recorded_count, count, cohort_end, _ = sung.searchsorted(np.cumsum(list(map(len, choice.groups)))).tolist()
        if not count:
            return None

        scores = judged.terms(self._rescorer) @ self._passage_weights
        # A recording has no known beat.
        scores[recorded_count:cohort_end] -= judged.tempo_log_odds(tempo_bpm)[recorded_count:cohort_end]
        by_chance = scores[count:cohort_end].mean() if cohort_end > count else scores.max()
        leads, recording_terms = by_chance - scores[:count], np.zeros((0, len(recordings.TERMS)))
        if recorded_count:
            own_chance = min(scores[cohort_end:].mean(), by_chance) if len(scores) > cohort_end else by_chance
            own_leads, fits = own_chance - scores[:recorded_count], choice.contour_fits[sung[:recorded_count]]
            recording_terms = recordings.terms_of(hum, own_leads, fits, len(choice.are_recorded))
            handicap = _HANDICAP_AMONG_WRITTEN * (1 - choice.are_recorded.mean())
            leads[:recorded_count] = recording_terms @ self._recording_weights - handicap
            scores[:recorded_count] = by_chance - leads[:recorded_count]
        perfect = confidence.perfect_cost(hum, self._aligner.prices(hum))

        def confidences_of(leads: Doubles, tunes: Longs) -> tuple[Doubles, Doubles]:
            first = int(leads.argmax())
            # A transcription's slip of an octave must not make the hum itself seem tuneless.
            witnesses = np.argsort(-leads)[:_WITNESSES].tolist() if first < recorded_count else [first]
            cost, tuneful = judged.path_costs[first] - perfect, max(map(judged.better_than_one_note, witnesses))
            terms = confidence.terms_of(
                hum, perfect, leads[leaders_of(tunes)], cost, tuneful, choice.aligned_places, len(choice.are_recorded)
            )
            chances = confidence.probabilities(terms @ self._confidence_weights + self._sharpness * leads, tunes)
            return terms, chances * confidence.chance_of_a_tune(tuneful, cost / hum.sounded_seconds[-1])

        agreement, shares = judged.likeness(count)
        tunes, is_brief = tunes_of(agreement, shares, scores[:count]), np.zeros(count, np.bool_)
        if self._recordings and 0 < recorded_count < count:
            is_recorded, is_brief = np.arange(count) < recorded_count, self._recordings.are_brief(judged.melody[:count])
            written_leads = np.where(is_recorded, _OUT_OF_THE_RUNNING, leads)
            best = int(written_leads.argmax())
            if confidences_of(written_leads, tunes_of(agreement, shares, -written_leads))[1][best] >= _LIKELY:
                tunes = recordings.joined_to(best, tunes, leads, agreement[best], is_recorded)
        terms, confidences = confidences_of(leads, tunes)
        scores -= self._passage_weights[0] * perfect
        order = np.lexsort((-leads, is_brief, -confidences))
        places = places.of(chosen[sung[:count]])
        return Finalists(judged, places, scores, leads, recording_terms, tunes, terms, confidences, order)

    def _choose(self, contour: Contour, hum: Segments, places: Placements, count: int, scanned: int) -> _Choice | None:
        """By a quick alignment of every place. None if none can be aligned."""
        costs = self.quick_costs(hum, places)
        if not len(aligned := best_first(costs)):
            return None
        best_of_songs = aligned[self._melodies.first_of_each_song(places.melody[aligned])]
        recorded, recorded_cohort, fits = aligned[:0], aligned[:0], np.zeros(0)
        are_recorded = np.zeros(len(best_of_songs), np.bool_)
        if self._recordings:
            are_recorded = self._recordings.are(places.melody[best_of_songs])
            recorded, fits = self._recordings.finalists(contour, places, costs, scanned, count)
            recorded_cohort = self._recordings.cohort(places, aligned)
        written, cohort = best_of_songs[~are_recorded][:count], aligned[(confidence.COHORT * len(aligned)).astype(int)]
        return _Choice(recorded, written, cohort, recorded_cohort, fits, len(aligned), are_recorded)
