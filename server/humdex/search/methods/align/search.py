"""The stages of `align`, in order."""

import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from humdex.audio.mix.salience import salience_of
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.errors.refusal import Reason, Refusal
from humdex.indexer.store.texts import Texts
from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Bools
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import Backing, PitchTrack
from humdex.search.methods.align import warping
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour, contour_of
from humdex.search.methods.align.played import search as played
from humdex.search.methods.align.ranking import Finalists, Ranker
from humdex.search.methods.align.recordings import Recordings
from humdex.search.methods.align.segments import line_of, segments_of
from humdex.search.methods.align.shortlist import Effort, Shortlist
from humdex.search.methods.align.spans import SpanModel
from humdex.search.methods.align.sung_notes import SungNotes
from humdex.search.methods.align.variants import LONGEST_FRAMES, Variant, parts_of, variants_of
from humdex.search.methods.align.weights import Weights
from humdex.search.methods.interface import Hit, Method, best_confidence, with_odds
from humdex.search.query import Query

_REMEMBERED_FILTERS = 8

Search = Callable[[Variant], list[Hit]]


@dataclass(frozen=True)
class Pass:
    """One run from the shortlist to a ranking."""

    effort: Effort
    finalists: int  # songs that are judged as whole passages, unless more were asked for
    settled: float  # the confidence that ends the search; lower saves time, and more often stops at a wrong song
    scans_recordings: bool = False


@dataclass(frozen=True)
class Plan:
    """Most hums are settled by the first pass. The second finds more, and takes about three times as long."""

    passes: tuple[Pass, ...] = (
        Pass(Effort(spans=14, scanned_codes=16_000, neighbours=24, placements=128), finalists=12, settled=0.97),
        Pass(
            Effort(spans=56, scanned_codes=60_000, neighbours=80, placements=1100),
            finalists=40,
            settled=0.8,
            scans_recordings=True,
        ),
    )
    long_shot_odds: float = 0.2  # of a match from an unlikely variant, which is one more chance for a wrong song
    least_variant_confidence: float = 0.1  # a weaker match from a variant would only push better guesses down
    most_variants: int = 3
    # Each part of a long hum supports a song by the square root of its confidence. This much takes three parts.
    ample_support: float = 2.5


class Align(Method):
    def __init__(
        self,
        melodies: MelodyTable,
        windows: WindowSet,
        contours: Texts | None = None,
        plan: Plan | None = None,
        weights: Weights | None = None,
    ) -> None:
        self.melodies, self.plan, songs = melodies, plan or Plan(), SungNotes.of(melodies)
        self.span_model = SpanModel.load()
        self.shortlist = shortlist = Shortlist.of(windows.vectors, melodies, songs)
        self.recordings = Recordings(melodies, songs, contours) if contours and len(contours.text) else None
        self.ranker = Ranker(melodies, songs, weights or Weights.load(), self.recordings)
        self._shortlist_among = functools.lru_cache(_REMEMBERED_FILTERS)(
            lambda allowed: shortlist.among(np.frombuffer(allowed, np.bool_)[melodies.song])
        )

    def rank(self, query: Query, limit: int, allowed: Bools | None = None) -> list[Hit]:
        contour = contour_of(query.track)
        if len(contour) < FRAMES_PER_SECOND:
            raise Refusal(Reason.TOO_SHORT, "under a second of a tune was heard: hum for at least 4 seconds")
        if not self.melodies.count_songs(allowed):
            return []
        shortlist = self.shortlist if allowed is None else self._shortlist_among(allowed.tobytes())
        search = functools.partial(self._hits, tempo_bpm=query.tempo_bpm, limit=limit, shortlist=shortlist)
        if len(contour) > LONGEST_FRAMES:
            hits = self._by_parts(search, parts_of(contour))
        else:
            hits = self._with_variants(search, query.track, contour)
        if query.salience:
            hits = with_odds(hits, self.plan.long_shot_odds)
            if best_confidence(hits) < self.plan.passes[0].settled:
                is_loud = query.track.backing is Backing.LOUD
                as_played = played.hits_of(query.salience, shortlist, limit, may_be_buried=is_loud)
                hits = max(hits, as_played, key=best_confidence)
        best_of_song: dict[int, Hit] = {}
        for hit in sorted(hits, key=lambda hit: -hit.confidence):
            best_of_song.setdefault(self.melodies.song[hit.melody], hit)
        return list(best_of_song.values())[:limit]

    def warm_up(self, query: Query, one_song: MelodyTable) -> None:
        self.rank(query, 1)
        warping.warm_up()
        if query.samples is not None:
            played.warm_up(salience_of([query.samples[:SAMPLE_RATE_HZ]]), one_song)

    def _hits(self, variant: Variant, tempo_bpm: float | None, limit: int, shortlist: Shortlist) -> list[Hit]:
        """A long shot gets the first pass alone, and lower odds."""
        passes, odds = (self.plan.passes, 1.0) if variant.likely else (self.plan.passes[:1], self.plan.long_shot_odds)
        if not (found := self.finalists(variant.contour, tempo_bpm, limit if variant.likely else 1, shortlist, passes)):
            return []
        chances = found.confidences * odds / (1 - found.confidences * (1 - odds))
        listed = found.order[variant.likely | (chances[found.order] >= self.plan.least_variant_confidence)]
        return found.passages.hits(listed[:limit], found.scores, chances, found.tunes)

    def _with_variants(self, search: Search, track: PitchTrack, contour: Contour) -> list[Hit]:
        """The hum's own hits, and those of a variant only where they beat them all."""
        hits = search(Variant(contour, likely=True))
        best = hits[0].confidence if hits else 0.0
        if best < self.plan.passes[-1].settled:
            for variant in islice(variants_of(track, contour, best), self.plan.most_variants):
                better = [
                    hit for hit in search(variant) if hit.confidence > max(best, self.plan.least_variant_confidence)
                ]
                hits += better
                if better and better[0].confidence >= self.plan.passes[-1].settled:
                    break
        return hits

    def _by_parts(self, search: Search, parts: list[Contour]) -> list[Hit]:
        """One part can be sure of a song that only shares a phrase, so a song's confidence falls with its support."""
        hits: list[Hit] = []
        support: dict[int, float] = defaultdict(float)
        for part in parts:
            for hit in search(Variant(part, likely=True)):
                hits.append(hit)
                support[self.melodies.song[hit.melody]] += hit.confidence**0.5
            if max(support.values(), default=0) >= self.plan.ample_support:
                break
        if not (most := max(support.values(), default=0)):
            return hits
        songs = self.melodies.song
        ceiling = max(hit.confidence for hit in hits if support[songs[hit.melody]] == most)
        return [
            replace(hit, confidence=min(hit.confidence, ceiling) * support[songs[hit.melody]] / most) for hit in hits
        ]

    def finalists(
        self,
        contour: Contour,
        tempo_bpm: float | None,
        count: int,
        shortlist: Shortlist | None = None,
        passes: tuple[Pass, ...] = (),
    ) -> Finalists | None:
        shortlist, hum, found = shortlist or self.shortlist, segments_of(contour), None
        line = line_of(contour, hum)
        spans = self.span_model.spans(line)
        for each in passes or self.plan.passes:
            places = shortlist.placements(line, spans, tempo_bpm, each.effort.for_songs(count))
            shortlisted = len(places.melody)
            if self.recordings and each.scans_recordings:
                places = places.joined(self.recordings.scan(contour, places.melody, shortlist.offered))
            wanted, scanned = max(count, each.finalists), len(places.melody) - shortlisted
            found = self.ranker.finalists(contour, hum, places, tempo_bpm, wanted, scanned) or found
            if found and len(found.order) >= count and found.confidences.max() >= each.settled:
                break
        return found
