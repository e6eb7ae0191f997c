"""The stages of `align`, in order."""

import functools
from dataclasses import dataclass

import numpy as np

from humdex.errors.refusal import Reason, Refusal
from humdex.indexer.windows.align.phrasing import sung_line
from humdex.indexer.windows.window_set import WindowSet
from humdex.music.arrays import Bools
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour, contour_of
from humdex.search.methods.align.ranking import Finalists, Ranker
from humdex.search.methods.align.segments import line_of, segments_of
from humdex.search.methods.align.shortlist import Effort, Shortlist
from humdex.search.methods.align.spans import SpanModel
from humdex.search.methods.align.variants import variants_of
from humdex.search.methods.align.weights import Weights
from humdex.search.methods.interface import Hit, Method
from humdex.search.query import Query

_REMEMBERED_FILTERS = 8


@dataclass(frozen=True)
class Pass:
    """One run from the shortlist to a ranking."""

    effort: Effort
    finalists: int  # songs that are judged as whole passages, unless more were asked for
    settled: float  # the confidence that ends the search; lower saves time, and more often stops at a wrong song


@dataclass(frozen=True)
class Plan:
    """Most hums are settled by the first pass. The second finds more, and takes about three times as long."""

    passes: tuple[Pass, ...] = (
        Pass(Effort(spans=14, scanned_codes=20_000, neighbours=24, placements=128), finalists=12, settled=0.95),
        Pass(Effort(spans=44, scanned_codes=60_000, neighbours=80, placements=800), finalists=40, settled=0.8),
    )
    long_shot_odds: float = 0.2  # of a match from an unlikely variant, which is one more chance for a wrong song
    least_long_shot: float = 0.1  # a weaker match from such a variant would only push better guesses down


class Align(Method):
    def __init__(
        self, melodies: MelodyTable, windows: WindowSet, plan: Plan | None = None, weights: Weights | None = None
    ) -> None:
        self.melodies, self.plan, songs = melodies, plan or Plan(), sung_line(melodies)
        self.span_model = SpanModel.load()
        self.shortlist = shortlist = Shortlist.of(windows.vectors, melodies, songs)
        self.ranker = Ranker(melodies, songs, weights or Weights.load())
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
        hits: list[Hit] = []
        for variant in variants_of(query.track, contour):
            passes = self.plan.passes if variant.likely else self.plan.passes[:1]
            if found := self.finalists(
                variant.contour, query.tempo_bpm, limit if variant.likely else 1, shortlist, passes
            ):
                odds = 1 if variant.likely else self.plan.long_shot_odds
                chances = found.confidences * odds / (1 - found.confidences * (1 - odds))
                worth_listing = chances[found.order] >= (0 if variant.likely else self.plan.least_long_shot)
                hits += found.passages.hits(found.order[worth_listing][:limit], found.scores, chances, found.tunes)
                if chances.max() >= self.plan.passes[-1].settled:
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
        passes: tuple[Pass, ...] = (),
    ) -> Finalists | None:
        shortlist, hum, found = shortlist or self.shortlist, segments_of(contour), None
        line = line_of(contour, hum)
        spans = self.span_model.spans(line)
        for each in passes or self.plan.passes:
            places = shortlist.placements(line, spans, tempo_bpm, each.effort.for_songs(count))
            found = self.ranker.finalists(contour, hum, places, tempo_bpm, max(count, each.finalists)) or found
            if found and len(found.order) >= count and found.confidences.max() >= each.settled:
                break
        return found
