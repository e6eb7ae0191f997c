"""The places in the collection that are worth aligning a hum to."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np

from humdex.indexer.windows.align.cells import Line
from humdex.indexer.windows.align.codes import add_windows, empty_index, lists_for, windows_of
from humdex.indexer.windows.align.encoder import Encoder
from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.jit import kernel
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.spans import Spans
from humdex.search.methods.align.sung_notes import SungNotes
from humdex.search.methods.align.tempo import log_odds_of_stretch, log_odds_of_tempo

HUM_ENCODER_PATH = Path(__file__).with_name("hum_encoder.npz")

_USUAL_NOTES, _GROWTH_POWER = 5_000_000, 0.25  # an Effort is stated for about 10,000 arrangements
_USUAL_SECONDS, _LENGTH_POWER = 8, 0.7
_SMALLEST_SIFTED_SHARE = 1 / 16  # fewer allowed notes get an index of their own, since few neighbours would be theirs
_TEMPO_SIGMA_OCTAVES = 0.1
# A hit's vote is its likelihood, tempered since real hums stray further than simulated ones, and its span's chance.
_LIKELIHOOD_POWER, _CHANCE_POWER, _STRETCH_POWER = 0.7, 0.5, 0.6
_SAME_PLACE_SECONDS, _SAME_PLACE_SHARE, _SAME_STRETCH = 0.3, 0.04, 1.25  # the share is of the hum's length


@dataclass(frozen=True)
class Effort:
    """More of any of these finds more of the right places, and takes longer."""

    spans: int  # of an 8 s hum; a longer one gets more
    scanned_codes: int  # for each span
    neighbours: int  # kept for each span
    placements: int

    def grown(self, factor: float) -> "Effort":
        scanned, placements = round(self.scanned_codes * factor**2), round(self.placements * factor)
        spans, neighbours = round(self.spans * min(factor, 1) ** 0.3), round(self.neighbours * max(factor, 1))
        return Effort(spans, scanned, neighbours, placements)

    def for_songs(self, count: int) -> "Effort":
        """Enough to offer so many songs, even if they are all versions of one tune."""
        return replace(
            self, neighbours=max(self.neighbours, count + count // 5), placements=max(self.placements, 6 * count)
        )


class Placements(NamedTuple):
    """Each says that the hum from `start_seconds` to `end_seconds` is a melody from `note` on."""

    melody: Longs
    melody_start: Longs
    melody_end: Longs
    note: Longs
    start_seconds: Doubles
    end_seconds: Doubles
    stretch: Doubles  # hummed seconds to one of the song's

    def of(self, rows: Longs) -> "Placements":
        return Placements._make(column[rows] for column in self)

    def joined(self, other: "Placements") -> "Placements":
        return Placements._make(map(np.concatenate, zip(self, other, strict=True)))


@kernel
def _tally(
    melody: Longs, middle_seconds: Doubles, stretch: Doubles, votes: Doubles, reach_seconds: float, order: Longs
) -> Doubles:
    """Hits that put the middle of the hum at about the same place, at about the same pace, pool their votes.

    `order` lists the hits by melody, strongest first. The strongest of a pool gets its total, and the rest get 0.
    """
    totals = np.zeros(len(order))
    leaders, pools = np.empty(len(order), np.int64), 0
    for place, hit in enumerate(order):
        if place and melody[hit] != melody[order[place - 1]]:
            pools = 0
        for leader in leaders[:pools]:
            apart = abs(middle_seconds[hit] - middle_seconds[leader]) * stretch[leader]
            if apart < reach_seconds and 1 / _SAME_STRETCH < stretch[hit] / stretch[leader] < _SAME_STRETCH:
                totals[leader] += votes[hit]
                break
        else:
            leaders[pools], totals[hit] = hit, votes[hit]
            pools += 1
    return totals


@dataclass(frozen=True)
class Shortlist:
    codes: faiss.Index
    encoder: Encoder
    melodies: MelodyTable
    songs: SungNotes
    notes: int  # in the melodies that it offers
    offered: Bools | None = None  # for each melody, unless all are
    sifts: bool = False  # whether `codes` holds the others too

    @classmethod
    def of(cls, codes: faiss.Index, melodies: MelodyTable, songs: SungNotes) -> "Shortlist":
        return cls(codes, Encoder.load(HUM_ENCODER_PATH), melodies, songs, len(melodies.notes))

    def among(self, allowed_melodies: Bools) -> "Shortlist":
        """One that offers only these melodies."""
        notes = int(np.diff(self.melodies.first_note)[allowed_melodies].sum())
        if notes >= _SMALLEST_SIFTED_SHARE * self.notes:
            return replace(self, notes=notes, offered=allowed_melodies, sifts=True)
        own = add_windows(empty_index(lists_for(notes)), self.melodies, np.flatnonzero(allowed_melodies))
        return replace(self, notes=notes, offered=allowed_melodies, codes=own)

    def placements(self, hum: Line, spans: Spans, tempo_bpm: float | None, effort: Effort) -> Placements:
        """The likeliest first."""
        hum_seconds, first_note = hum.edge_seconds[-1], self.melodies.first_note
        # A larger collection puts more wrong windows nearer than the right one, so every effort grows a little with it.
        effort = effort.grown(max(self.notes / _USUAL_NOTES, 0.02) ** _GROWTH_POWER)
        count = round(effort.spans * max(hum_seconds / _USUAL_SECONDS, 1) ** _LENGTH_POWER)
        starts, ends, chances = spans.start_seconds[:count], spans.end_seconds[:count], spans.chance[:count]
        span, ids, log_share = self._neighbours(hum, starts, ends, effort)
        melody, first, last = windows_of(ids, first_note)
        starts, ends = starts[span], ends[span]

        stretch = (ends - starts) / self.songs.seconds(first, last)
        log_votes = log_share + _CHANCE_POWER * np.log(chances)[span] + _STRETCH_POWER * log_odds_of_stretch(stretch)
        if tempo_bpm is not None:
            beats = self.melodies.notes.onset_beats
            log_votes += log_odds_of_tempo(
                60 * (beats[last] - beats[first]) / (ends - starts), tempo_bpm, _TEMPO_SIGMA_OCTAVES
            )
        votes = np.exp(log_votes.clip(-200))
        middle_seconds = self.songs.seconds(first_note[melody], first) + (hum_seconds / 2 - starts) / stretch
        reach_seconds = _SAME_PLACE_SECONDS + _SAME_PLACE_SHARE * hum_seconds
        totals = _tally(melody, middle_seconds, stretch, votes, reach_seconds, np.argsort(melody - log_votes / 1024))

        best = np.argsort(-totals)[: min(effort.placements, int(np.count_nonzero(totals)))]
        melody = melody[best]
        bounds = first_note[melody].astype(np.int64), first_note[melody + 1].astype(np.int64)
        return Placements(melody, *bounds, first[best], starts[best], ends[best], stretch[best])

    def nearest(self, vectors: Floats, scanned_codes: int, neighbours: int) -> tuple[Floats, Longs, Bools]:
        """With a row for each vector: its neighbours' inner products and ids, and which of them may be used."""
        share = self.notes / len(self.melodies.notes) if self.sifts else 1
        lists, probing = faiss.extract_index_ivf(self.codes).nlist, faiss.SearchParametersIVF()
        probing.nprobe = min(max(1, round(scanned_codes / share**0.5 * lists / max(self.codes.ntotal, 1))), lists)
        products, ids = self.codes.search(vectors, round(neighbours / share), params=probing)
        found = ids >= 0
        if self.sifts and self.offered is not None:
            found[found] = self.offered[windows_of(ids[found], self.melodies.first_note).melody]
        return products, ids, found

    def _neighbours(self, hum: Line, starts: Doubles, ends: Doubles, effort: Effort) -> tuple[Longs, Longs, Doubles]:
        """Each hit's span and id, and the logarithm of its share of the likelihood among that span's hits."""
        vectors = self.encoder(hum.cells(starts, ends))
        likelihoods, ids, found = self.nearest(vectors, effort.scanned_codes, effort.neighbours)
        tempered = np.where(found, _LIKELIHOOD_POWER * likelihoods.astype(np.float64), -1e4)
        tempered -= tempered.max(axis=1, keepdims=True)
        tempered -= np.log(np.exp(tempered).sum(axis=1, keepdims=True))
        return np.nonzero(found)[0], ids[found], tempered[found]
