"""The stages of `align`, in order."""

from dataclasses import dataclass

import numpy as np

from humdex.errors.refusal import Reason, Refusal
from humdex.indexer.windows.align.phrasing import sung_line
from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.melody import MelodyTable
from humdex.search.methods.align import aligner, confidence, passages
from humdex.search.methods.align.bands import bands_of
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour, contour_of
from humdex.search.methods.align.note_cost import Habits
from humdex.search.methods.align.readings import readings
from humdex.search.methods.align.segments import Segments, outline_of, segments_of
from humdex.search.methods.align.shortlist import Effort, Placements, Shortlist
from humdex.search.methods.align.weights import Weights
from humdex.search.methods.interface import Hit, Method
from humdex.search.query import Query


@dataclass(frozen=True)
class Look:
    """One pass from the shortlist to a ranking."""

    effort: Effort
    aligned: int  # if there are more placements than this, a rough alignment chooses among them
    settled: float  # the confidence that ends the search; lower saves time, and more often stops at a wrong song
    room_for_copies: bool = True  # whether its shortlist is long enough for a tune that several files hold

    def settles(self, confidences: Doubles) -> bool:
        sure = np.count_nonzero(confidences >= self.settled)
        return bool(sure == 1 or (sure and self.room_for_copies))


@dataclass(frozen=True)
class Plan:
    """Most hums are settled by the first look. Each later one finds more, and takes a few times longer."""

    looks: tuple[Look, ...] = (
        Look(Effort(windows=20, scanned_vectors=2000, neighbours=12, placements=96), 96, 0.98, room_for_copies=False),
        Look(Effort(windows=44, scanned_vectors=3000, neighbours=24, placements=320), 320, 0.95),
        Look(Effort(windows=64, scanned_vectors=10_000, neighbours=150, placements=5000), 320, 0.9),
    )
    finalists: int = 20  # songs that are judged as whole passages
    crowding_copies: int = 8
    second_melody_cost: float = 1.5  # people hum the part that is likeliest to be the tune more than the others
    band: float = 0.7  # how far an alignment may stray from a steady pace; wider is slower
    finalist_band: float = 1.5
    long_shot_doubt: float = 5.0  # divides the odds from an unlikely reading, which is one more chance for a wrong song
    least_long_shot: float = 0.1  # a weaker match from such a reading would only push better guesses down


@dataclass(frozen=True)
class Finalists:
    """The best passage of each of the best songs. A lower score is better, and 0 is a perfect fit."""

    passages: passages.Passages
    places: Placements
    scores: Doubles
    doubt_terms: Doubles
    confidences: Doubles
    order: Longs
    tunes: Longs  # for each passage, the best one that holds the same tune

    @property
    def copies(self) -> int:
        """How many hold the best tune."""
        return int(np.count_nonzero(self.confidences == self.confidences.max()))


class Align(Method):
    def __init__(
        self, melodies: MelodyTable, windows: WindowSet, plan: Plan | None = None, weights: Weights | None = None
    ) -> None:
        self.melodies, self.plan, weights = melodies, plan or Plan(), weights or Weights.load()
        self.songs = sung_line(melodies)
        self.shortlist = Shortlist(windows.vectors, self.songs, melodies)
        path_weights = np.array([weights.path[term] for term in aligner.TERMS], np.float32)
        self.aligner = aligner.Aligner(self.songs, path_weights, Habits(**weights.habits))
        self._passage_weights = np.array([weights.passage[term] for term in passages.TERMS])
        self._doubt_weights = np.array([weights.confidence[term] for term in confidence.TERMS])
        self._sharpness = weights.confidence[confidence.SHARPNESS]

    def rank(self, query: Query, limit: int, allowed: Bools | None = None) -> list[Hit]:
        contour = contour_of(query.track)
        if len(contour) < FRAMES_PER_SECOND:
            raise Refusal(Reason.TOO_SHORT, "under a second of a tune was heard: hum for at least 4 seconds")
        if not self.melodies.count_songs(allowed):
            return []
        shortlist = self.shortlist if allowed is None else self.shortlist.among(allowed[self.melodies.song])
        hits: list[Hit] = []
        for reading in readings(query.track, contour):
            if found := self.finalists(reading.contour, query.tempo_bpm, limit, shortlist, quick=not reading.likely):
                odds = 1 if reading.likely else 1 / self.plan.long_shot_doubt
                chances = found.confidences * odds / (1 - found.confidences * (1 - odds))
                worth_listing = chances[found.order] >= (0 if reading.likely else self.plan.least_long_shot)
                hits += found.passages.hits(found.order[worth_listing][:limit], found.scores, chances, found.tunes)
                if chances.max() >= self.plan.looks[-1].settled:
                    break
        best_of_song: dict[int, Hit] = {}
        for hit in sorted(hits, key=lambda hit: -hit.confidence):
            best_of_song.setdefault(self.melodies.song[hit.melody], hit)
        return list(best_of_song.values())[:limit]

    def finalists(
        self,
        contour: Contour,
        tempo_bpm: float | None,
        count: int,
        shortlist: Shortlist | None = None,
        *,
        quick: bool = False,
    ) -> Finalists | None:
        shortlist = shortlist or self.shortlist
        hum, found, doubt = segments_of(contour), None, None
        perfect = confidence.perfect_cost(hum, self.aligner.prices(hum))
        for look in self.plan.looks[1:2] if quick else self.plan.looks:
            places = shortlist.placements(contour, hum, tempo_bpm, look.effort)
            if len(places.note) > look.aligned:
                rough_costs = self.paths(outline_of(contour, hum), places, retrace=False).cost
                places = places.of(np.argsort(rough_costs)[: look.aligned])
            if found:
                places = places.joined(found.places)
            costs = self.paths(hum, places, retrace=False).cost
            if not np.isfinite(costs).any():
                continue
            # The wrong songs set the standard. Where copies of one tune crowd them out, the dearest show it.
            crowded: bool = (
                found is not None and look is self.plan.looks[-1] and found.copies >= self.plan.crowding_copies
            )
            if doubt is None or crowded:
                rivals = np.sort(costs[np.isfinite(costs)])
                rivals = rivals[len(rivals) * 2 // 3 :] if crowded else rivals
                doubt = confidence.doubt_terms(hum, perfect, rivals, round(shortlist.share * len(self.melodies.notes)))
            places = places.of(self._best_of_each_song(places, costs)[: max(count, self.plan.finalists)])
            found = self._judge(contour, hum, places, tempo_bpm, perfect, doubt)
            if found and len(found.order) >= count and look.settles(found.confidences):
                break
        return found

    def paths(self, hum: Segments, places: Placements, *, retrace: bool) -> aligner.Paths:
        width = self.plan.finalist_band if retrace else self.plan.band
        bands = bands_of(places, hum.cut_frames / FRAMES_PER_SECOND, self.songs.edge_seconds, width)
        return self.aligner.paths(hum, bands, retrace=retrace)

    def _best_of_each_song(self, places: Placements, costs: Floats) -> Longs:
        order = np.argsort(costs, kind="stable")[: np.count_nonzero(np.isfinite(costs))]
        return order[self.melodies.first_of_each_song(places.melody[order])]

    def _judge(
        self,
        contour: Contour,
        hum: Segments,
        places: Placements,
        tempo_bpm: float | None,
        perfect: float,
        doubt: Doubles,
    ) -> Finalists | None:
        paths = self.paths(hum, places, retrace=True)
        sung = np.flatnonzero((paths.note >= 0).any(axis=1))  # a path may pass over the whole hum
        if not len(sung):
            return None
        places, paths = places.of(sung), aligner.Paths._make(column[sung] for column in paths)
        judged = passages.Passages(
            contour, hum, places.melody, paths._replace(cost=paths.cost - perfect), self.melodies
        )
        scores = judged.terms() @ self._passage_weights - judged.tempo_log_odds(tempo_bpm)
        song = self.melodies.song
        scores += self.plan.second_melody_cost * (
            (places.melody > 0) & (song[places.melody] == song[places.melody - 1])
        )
        tuneful = judged.better_than_one_note(int(scores.argmin()))
        doubt = np.append(doubt, min(tuneful, 1.5))
        log_odds = doubt @ self._doubt_weights - self._sharpness * scores
        tunes = judged.tunes(np.argsort(scores))
        confidences = confidence.probabilities(log_odds, tunes)
        confidences *= confidence.chance_of_a_tune(tuneful, scores.min() / hum.sounded_seconds[-1])
        return Finalists(judged, places, scores, doubt, confidences, np.lexsort((scores, -confidences)), tunes)
