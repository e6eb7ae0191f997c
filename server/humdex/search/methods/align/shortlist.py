"""The places in the collection that are worth aligning a hum to."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np

from humdex.indexer.windows.align.cutting import _COUNT_BITS, SIZES, notes_of
from humdex.indexer.windows.align.vectors import Line, vectors_of
from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.jit import kernel
from humdex.music.melody import MelodyTable
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour
from humdex.search.methods.align.metronome import log_odds_of_tempo
from humdex.search.methods.align.segments import Segments

HUM_NETWORK_PATH = Path(__file__).with_name("hum_network.npz")


@dataclass(frozen=True)
class Effort:
    """More of any of these finds more of the right places, and takes longer."""

    windows: int  # of an 8 s hum; a longer one gets more
    scanned_vectors: int  # for each window
    neighbours: int  # kept for each window
    placements: int

    def grown(self, factor: float) -> "Effort":
        scanned = round(self.scanned_vectors * factor**2)
        return Effort(self.windows, scanned, round(self.neighbours * factor), round(self.placements * factor))


_USUAL_WINDOWS, _GROWTH_POWER = 500_000, 0.2  # an Effort is stated for about 10,000 songs
_SIZE_DOUBT = 0.25  # of the logarithm of a window's count of notes
_START_FAVOUR = 8.0  # a hum's first sound is surely an onset, and often that of a phrase
_TEMPO_DOUBT_OCTAVES = 0.1
_MOST_REPEATS, _REPEAT_REACH_NOTES = 4, 1000
_VOTE_SHARPNESS = 2.5  # for each unit of distance by which a hit is nearer than its window's farthest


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


def hum_windows(hum: Segments, count: int) -> tuple[Doubles, Doubles, Doubles]:
    """The starts, ends and chances of the spans that are likeliest to have been cut as a song's windows were."""
    change = hum.change.astype(np.float64)
    notes = np.cumsum(change + (1 - change) * 0.45 * np.clip(hum.onset, 0.3, 1))
    first, last = np.triu_indices(len(notes), 1)
    log_notes = np.log(notes[last] - notes[first])
    fits = sum(np.exp(-0.5 * ((log_notes - np.log(size.notes)) / _SIZE_DOUBT) ** 2) / size.notes**0.5 for size in SIZES)
    starts = np.append(_START_FAVOUR, np.maximum(change[1:], 0.8 * hum.end_gap[:-1, 0]))
    chances = starts[first] * change[last] * (fits + 1e-9)
    best = np.argsort(-chances)[:count]
    seconds = hum.cut_frames / FRAMES_PER_SECOND
    return seconds[first[best]], seconds[last[best]], chances[best]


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
            if apart < reach_seconds and 0.8 < stretch[hit] / stretch[leader] < 1.25:
                totals[leader] += votes[hit]
                break
        else:
            leaders[pools], totals[hit] = hit, votes[hit]
            pools += 1
    return totals


@kernel
def _with_repeats(
    semitones: Floats, first: Longs, end: Longs, before: Longs, after: Longs, melody_end: Longs
) -> tuple[Longs, Longs]:
    """Each window, and its later repeats that have other notes around them: the index holds only the first.

    Returns which window each is, and where it starts. The surroundings run from `before` notes ahead to `after` past.
    """
    windows, starts = np.empty((2, _MOST_REPEATS * len(first)), np.int64)
    surroundings, count = np.empty(_MOST_REPEATS, np.int64), 0
    for window in range(len(first)):
        origin, length, kinds = first[window], end[window] - first[window], 0
        for start in range(origin, min(melody_end[window] - length, origin + _REPEAT_REACH_NOTES)):
            same, shift = 1, semitones[start] - semitones[origin]
            while same <= length and semitones[start + same] - semitones[origin + same] == shift:
                same += 1
            if same <= length:
                continue
            shape = 0
            for note in range(max(start - before[window], 0), min(start + length + after[window], melody_end[window])):
                shape = shape * 1_000_003 + int(semitones[note] - semitones[start])
            new = True
            for kind in range(kinds):
                new &= surroundings[kind] != shape
            if new:
                surroundings[kinds], windows[count], starts[count] = shape, window, start
                kinds, count = kinds + 1, count + 1
                if kinds == _MOST_REPEATS:
                    break
    return windows[:count], starts[:count]


class Shortlist:
    share = 1.0  # of the collection's notes that it searches
    _selector: faiss.IDSelector | None = None

    def __init__(self, vectors: faiss.Index, songs: Line, melodies: MelodyTable) -> None:
        self._vectors, self._songs, self._onset_beats = vectors, songs, melodies.notes.onset_beats
        self._first_note = melodies.first_note.astype(np.int64)
        # A larger collection puts more wrong windows nearer than the right one, so every effort grows a little with it.
        self._growth = max(vectors.ntotal / _USUAL_WINDOWS, 1) ** _GROWTH_POWER
        self._lists_per_vector = faiss.extract_index_ivf(vectors).nlist / max(vectors.ntotal, 1)

    def among(self, allowed_melodies: Bools) -> "Shortlist":
        """One that offers only these melodies, and probes more lists to meet as many of their windows."""
        notes, narrowed = np.diff(self._first_note), copy.copy(self)
        narrowed.share = float(notes[allowed_melodies].sum() / notes.sum())
        bitmap = np.repeat(allowed_melodies * np.uint8(255), notes * (2**_COUNT_BITS // 8))  # a bit for each window id
        narrowed._selector = faiss.IDSelectorBitmap(bitmap)  # type: ignore[call-arg, arg-type]
        return narrowed

    def placements(self, contour: Contour, hum: Segments, tempo_bpm: float | None, effort: Effort) -> Placements:
        """The likeliest first."""
        edges, hum_seconds = self._songs.edge_seconds, len(contour) / FRAMES_PER_SECOND
        effort = effort.grown(self._growth)
        starts, ends, chances = hum_windows(hum, round(effort.windows * max(hum_seconds / 8, 1) ** 0.7))
        cells = contour.line.cells(starts, ends)
        probing = faiss.SearchParametersIVF(sel=self._selector)  # type: ignore[call-arg]
        probing.nprobe = max(1, round(effort.scanned_vectors * self._lists_per_vector / self.share))
        distances, ids = self._vectors.search(vectors_of(cells, HUM_NETWORK_PATH), effort.neighbours, params=probing)
        found = ids >= 0
        window, (first, end) = np.nonzero(found)[0], notes_of(ids[found])
        starts, ends = starts[window], ends[window]

        melody = np.searchsorted(self._first_note, first, side="right") - 1
        stretch = (ends - starts) / (edges[end] - edges[first])
        middle_seconds = edges[first] + (hum_seconds / 2 - starts) / stretch
        # Distances compare only within one window, since some shapes have many more neighbours than others.
        crowd = np.where(found, distances, 0).max(axis=1, initial=0)[window]
        log_votes = _VOTE_SHARPNESS * (crowd - distances[found]) + 0.3 * np.log(chances[window]) + np.log(end - first)
        hummed_bpm = 60 * (self._onset_beats[end] - self._onset_beats[first]) / (ends - starts)
        votes = np.exp(log_votes + log_odds_of_tempo(hummed_bpm, tempo_bpm, _TEMPO_DOUBT_OCTAVES))
        order = np.argsort(melody + 1 / (2 + votes))
        totals = _tally(melody, middle_seconds, stretch, votes, 0.3 + 0.04 * hum_seconds, order)

        best = np.argsort(-totals)[: min(effort.placements, int(np.count_nonzero(totals)))]
        notes_a_second = ((end - first) / (ends - starts))[best]
        before, after = ((seconds[best] * notes_a_second).astype(np.int64) for seconds in (starts, hum_seconds - ends))
        repeated, note = _with_repeats(
            self._songs.semitones, first[best], end[best], before, after, self._first_note[melody[best] + 1]
        )
        best, note = best[repeated[: effort.placements]], note[: effort.placements]
        melody = melody[best]
        return Placements(
            melody,
            self._first_note[melody],
            self._first_note[melody + 1],
            note,
            starts[best],
            ends[best],
            stretch[best],
        )
