"""The stages of a typed search, in order."""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Bools, Doubles, Longs
from humdex.music.melody import MelodyTable
from humdex.music.typed_notes import Reading
from humdex.search.methods.interface import Hit
from humdex.search.typed import judging
from humdex.search.typed.chance import Chance
from humdex.search.typed.figure import Figure
from humdex.search.typed.judging import Passages
from humdex.search.typed.note_bytes import NoteBytes
from humdex.search.typed.scan import HOPELESS, INEXACT, Pattern, best_places
from humdex.search.typed.versions import tunes_of

MOST_NOTES = 256  # later ones could tell no more songs apart
_SCANNED_NOTES, _SCANNED_CONTOUR_NOTES = 14, 18  # more are slower, and forgive more errors among the first notes
_SHORTLIST_SONGS, _JUDGED_NOTES = 200, 1800  # a long text leaves few rivals, so fewer songs are judged
_MOST_GATHERED_SHARE = 0.2  # of the melodies; copying out more takes longer than scanning them all
_UNSEEN = 255
_SECOND_MELODY_COST = 1  # people type the part that is likeliest to be the tune more than the others
_OPENING_COST = 1.0  # about a third of typed tunes start at the first note; the costs of other starts add to this
_BEYOND_CHANCE = 7.0  # the cost of any song in the collection fitting so well by accident


class Fit(NamedTuple):
    """How the text was read, and how well that tells songs apart."""

    reading: Reading  # that of the best hit, whose clock all hits use
    exact_songs: int  # how many hold a literal reading exactly, listed or not
    exact_tunes: int  # how many different tunes those are, at least


class _Judged(NamedTuple):
    """One row for each passage."""

    melody: Longs
    exact: Bools
    cost: Doubles
    reading: Longs
    path: Longs  # [passage, typed note], as `judging.align` gives it

    def only(self, rows: Longs) -> "_Judged":
        return _Judged._make(column[rows] for column in self)


class TypedSearch:
    """Made once for an index, then called from many threads. Only a server that gets typed tunes holds their bytes."""

    def __init__(self, melodies: MelodyTable) -> None:
        self._melodies = melodies
        self._prepared: _Collection | None = None
        self._preparing = threading.Lock()

    def rank(
        self, readings: Sequence[Reading], tempo_bpm: float, limit: int, allowed: Bools | None = None
    ) -> tuple[list[Hit], Fit]:
        """As `Method.rank`. Songs that hold a literal reading exactly come before all others."""
        with self._preparing:
            collection = self._prepared = self._prepared or _Collection(self._melodies)
        if not self._melodies.count_songs(allowed):
            return [], Fit(readings[0], 0, 0)
        whole_readings, readings = readings, [reading.first(MOST_NOTES) for reading in readings]
        figures = [Figure.of(reading) for reading in readings]
        passages, exact, exact_songs = collection.shortlist(readings, figures, limit, allowed)
        judged = collection.judge(passages, exact, readings, figures)
        tunes, confidences = collection.weigh(judged, readings, figures, allowed)

        order = np.lexsort((judged.cost, -confidences, ~judged.exact))[:limit]
        shown = readings[judged.reading[order[0]]]
        played = None if shown.directions is not None else shown.played(tempo_bpm).semitones
        edge_seconds, notes, hits = shown.edge_beats * 60 / tempo_bpm, self._melodies.notes, []
        for row, confidence in zip(order, np.minimum.accumulate(confidences[order]).tolist(), strict=True):
            typed = np.flatnonzero(judged.path[row] >= 0)
            found = judged.path[row, typed]
            # Another reading may have another number of notes.
            edges = np.append(typed, typed[-1] + 1) * len(shown) // len(readings[judged.reading[row]])
            onsets = notes.onset_seconds[found]
            shifts = [0] if played is None else np.sort(played[edges[:-1]] - notes.semitones[found])
            hits.append(
                Hit(
                    melody=int(judged.melody[row]),
                    distance=float(judged.cost[row]),
                    confidence=confidence,
                    key_shift_semitones=float(shifts[len(shifts) // 2]),
                    query_seconds=edge_seconds[edges].astype(np.float32),
                    song_seconds=np.append(onsets, onsets[-1] + notes.duration_seconds[found[-1]]),
                    tune=int(judged.melody[tunes[row]]),
                )
            )
        return hits, Fit(whole_readings[judged.reading[order[0]]], exact_songs, len(np.unique(tunes[judged.exact])))


class _Collection:
    def __init__(self, melodies: MelodyTable) -> None:
        self._melodies, self._notes = melodies, NoteBytes.of(melodies)
        self._chance = Chance(self._notes.pitches)
        opens_a_song = np.diff(melodies.song, prepend=-1) > 0
        self._first_melodies = np.flatnonzero(opens_a_song)
        self._melody_costs = np.where(opens_a_song, 0, _SECOND_MELODY_COST)

    def shortlist(
        self, readings: Sequence[Reading], figures: Sequence[Figure], limit: int, allowed: Bools | None
    ) -> tuple[Passages, Bools, int]:
        """The best passages for each literal reading, which are exact, and how many songs have one that is."""
        song_of = self._melodies.song
        usable = np.ones(len(song_of), np.bool_) if allowed is None else allowed[song_of]
        scans = sum(reading.literal for reading in readings)
        songs = min(max(_JUDGED_NOTES // len(readings[0]), _SHORTLIST_SONGS // 4), _SHORTLIST_SONGS)
        found, holds_exactly = [], np.zeros(self._melodies.count_songs(), np.bool_)
        for length in sorted({len(reading) for reading in readings}):
            akin = [number for number, reading in enumerate(readings) if len(reading) == length]
            literal = [figures[number] for number in akin if readings[number].literal]
            for costs, starts in self._scans(literal, [figures[number] for number in akin], usable, limit):
                melodies, exact = self._best_of_best_songs(costs, usable, max(songs // scans, limit)), costs < INEXACT
                holds_exactly[song_of[exact & usable]] = True
                found.append((melodies, starts[melodies], exact[melodies]))
        melodies, starts, exact = map(np.concatenate, zip(*found, strict=True))
        return Passages(melodies, starts), exact, int(holds_exactly.sum())

    def _scans(
        self, literal: Sequence[Figure], in_any_key: Sequence[Figure], usable: Bools, limit: int
    ) -> Iterator[tuple[Longs, Longs]]:
        """`best_places` for each of `literal`.

        The collection is read once, for the first notes of all of them together. Each is then looked for, whole, in
        the melodies that did best, and in all that might hold it exactly.
        """
        scanned_notes = _SCANNED_CONTOUR_NOTES if literal[0].is_contour else _SCANNED_NOTES
        costs, starts = best_places(self._notes, Pattern.of(literal, in_any_key, scanned_notes))
        if len(literal) == 1 and len(literal[0].steps) <= scanned_notes:
            yield costs, starts
            return
        best = self._best_of_best_songs(costs, usable, max(_SHORTLIST_SONGS, limit))
        again = np.union1d(best, np.flatnonzero(usable & (costs < INEXACT)))
        if len(again) > _MOST_GATHERED_SHARE * len(costs):
            again, notes = np.arange(len(costs)), self._notes
        else:
            notes = self._notes.only(again)
        for figure in literal:
            own_costs, own_starts = np.full_like(costs, _UNSEEN), starts.copy()
            own_costs[again], found = best_places(notes, Pattern.of([figure], in_any_key, MOST_NOTES))
            own_starts[again] = np.where(own_costs[again] < HOPELESS, found, starts[again])
            yield own_costs, own_starts

    def _best_of_best_songs(self, costs: Longs, usable: Bools, count: int) -> Longs:
        """The cheapest melody of each of the `count` cheapest songs."""
        keys = np.minimum.reduceat((costs + self._melody_costs) << 32 | np.arange(len(costs)), self._first_melodies)
        return np.asarray(np.sort(keys[usable[self._first_melodies]])[:count] & 0xFFFFFFFF)

    def judge(
        self, passages: Passages, exact: Bools, readings: Sequence[Reading], figures: Sequence[Figure]
    ) -> _Judged:
        """Each song's best passage, by the reading that suits it best. The best song comes first."""
        costs, chosen = np.full(len(exact), np.inf), np.zeros(len(exact), np.int64)
        paths = np.full((len(exact), max(map(len, readings))), -1)
        for number, (reading, figure) in enumerate(zip(readings, figures, strict=True)):
            new_costs, new_paths = judging.align(self._notes, passages, figure, costs - reading.cost - 1e-6)
            better = np.isfinite(new_costs)
            costs[better], chosen[better], paths[better] = new_costs[better] + reading.cost, number, -1
            paths[better, : len(reading)] = new_paths[better]
        judged = _Judged(passages.melody, exact, costs + self._melody_costs[passages.melody], chosen, paths)
        order = np.lexsort((judged.cost, ~exact))
        order = order[np.isfinite(judged.cost[order])]
        return judged.only(order[self._melodies.first_of_each_song(judged.melody[order])])

    def weigh(
        self, judged: _Judged, readings: Sequence[Reading], figures: Sequence[Figure], allowed: Bools | None
    ) -> tuple[Longs, Doubles]:
        """The row that stands for each passage's tune, and the probability that the typist meant that tune.

        By Bayes' rule, the tunes compete with each other and with one that the collection lacks, which gives the text
        as often as chance does. That one begins as likely as all the songs together.
        """
        songs = self._melodies.count_songs(allowed)
        costs_by_chance = [one.cost + self._chance.cost(figure) for one, figure in zip(readings, figures, strict=True)]
        by_chance = -np.logaddexp.reduce(np.negative(costs_by_chance))
        log_odds = by_chance - judged.cost - _OPENING_COST - np.log(songs)

        first = np.where(judged.path < 0, np.iinfo(np.int64).max, judged.path).min(axis=1)
        last = judged.path.max(axis=1)
        tunes = tunes_of(self._notes, judged.melody, first, last, judged.cost, log_odds > _BEYOND_CHANCE)
        of_tunes = np.full(len(tunes), -np.inf)
        np.maximum.at(of_tunes, tunes, log_odds)
        return tunes, np.exp(of_tunes[tunes] - np.logaddexp.reduce(of_tunes, initial=0))
