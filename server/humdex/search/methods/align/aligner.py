"""The cheapest way to sing a passage so that the hum comes out: a segmental Viterbi search within a band.

A path runs from the hum's first cut to its last. Each move sings the next note on one segment, leaves a note out, or
passes over a piece of the hum. A path carries its own key and pace, so a singer who drifts pays once for the slip and
not again on every later note. Of the paths that have sung the same notes by the same cut, the cheapest goes on.

LANES passages are aligned at once. A row holds one cut's paths as flat fields, each indexed by
`notes sung * LANES + lane`, which makes every move one plain loop over adjacent numbers.
"""

from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Floats, Ints, Longs
from humdex.music.jit import Real, f32, inlined, kernel
from humdex.search.methods.align.bands import MOST_NOTES, Bands
from humdex.search.methods.align.note_cost import (
    NO_KEY,
    NOTE_TERMS,
    Drift,
    Heard,
    Singer,
    Written,
    heard,
    sing,
    weighted,
)
from humdex.search.methods.align.segments import SEGMENT_TERMS, Segments
from humdex.search.methods.align.sung_notes import SungNotes, phrasing_of, seconds_between

PATH_TERMS = ("skipped_note", "skipped_seconds", "extra_sound", "extra_seconds", "start_in_phrase")
TERMS = NOTE_TERMS + PATH_TERMS + SEGMENT_TERMS
_SKIPPED_NOTE, _SKIPPED_SECONDS, _EXTRA_SOUND, _EXTRA_SECONDS, _START, _FIRST_SEGMENT_TERM = range(
    len(NOTE_TERMS), len(NOTE_TERMS) + len(PATH_TERMS) + 1
)

LANES = 16
_FIELD = (MOST_NOTES + 1) * LANES
u = np.uint64  # an index that cannot be negative needs no check, and a check would stop a loop from vectorising
Place = int | np.uint64
_COST, _KEY, _PACE, _OFFSET, _MOVE = (u(field * _FIELD) for field in range(5))
_PITCH, _INTERVAL, _LOG_SECONDS, _PHRASING, _STRICTNESS, _SKIP_COST = (u(field * _FIELD) for field in range(6))
_SKIPPED, _PASSED_OVER = 0, -1  # any other move is the number of pieces that a note was sung on
_NEVER = f32(1e6)


class Paths(NamedTuple):
    """For each passage: the note that starts at each cut (-1 for none), the cut at which it ends, and the TERMS."""

    cost: Floats  # the weighted sum of the terms; infinite if there is no path
    note: Ints
    end_cut: Ints
    terms: Floats


@inlined
def _singer(row: Floats, at: Place) -> Singer:
    return Singer(row[at + _KEY], row[at + _PACE], row[at + _OFFSET])


@inlined
def _written(song: Floats, at: Place) -> Written:
    return Written(
        song[at + _PITCH], song[at + _INTERVAL], song[at + _LOG_SECONDS], song[at + _PHRASING], song[at + _STRICTNESS]
    )


@inlined
def _offer(row: Floats, at: Place, cost: Real, singer: Singer, move: int) -> None:
    held_cost, held, held_move = row[at + _COST], _singer(row, at), row[at + _MOVE]
    better = cost < held_cost
    row[at + _COST] = cost if better else held_cost
    row[at + _KEY] = singer.key if better else held.key
    row[at + _PACE] = singer.log_pace if better else held.log_pace
    row[at + _OFFSET] = singer.last_offset if better else held.last_offset
    row[at + _MOVE] = f32(move) if better else held_move


@kernel
def _sing_notes(
    row: Floats,
    later: Floats,
    song: Floats,
    low: int,
    high: int,
    segment: Heard,
    pieces: int,
    price: Real,
    weights: tuple[Real, ...],
) -> None:
    for at in range(u(low * LANES), u(high * LANES)):
        terms, singer = sing(segment, _written(song, at), _singer(row, at))
        past_the_end = _NEVER if song[at + _SKIP_COST] == _NEVER else f32(0)
        _offer(later, at + u(LANES), row[at + _COST] + price + weighted(weights, terms) + past_the_end, singer, pieces)


@kernel
def _skip_notes(row: Floats, song: Floats, low: int, high: int) -> None:
    for at in range(u(low * LANES), u(high * LANES)):
        _offer(row, at + u(LANES), row[at + _COST] + song[at + _SKIP_COST], _singer(row, at), _SKIPPED)


@kernel
def _pass_over(row: Floats, later: Floats, low: int, high: int, price: Real) -> None:
    for at in range(u(low * LANES), u(high * LANES)):
        _offer(later, at, row[at + _COST] + price, _singer(row, at), _PASSED_OVER)


@inlined
def _load(
    songs: SungNotes,
    bands: Bands,
    p: int,
    lane: int,
    notes: int,
    weights: Floats,
    leap_slack: float,
    song: Floats,
    first_row: Floats,
) -> None:
    """Lays passage `p` into its lane, and starts a path at each note that the hum might begin on."""
    stretch = bands.stretch[p]
    for sung in range(notes):
        note, at = bands.first_note[p] + sung, u(sung * LANES + lane)
        if note >= bands.end_note[p]:
            song[at + _SKIP_COST] = _NEVER
            continue
        interval = songs.semitones[note] - songs.semitones[note - 1]
        seconds = f32(seconds_between(songs, note, note + 1) * stretch)
        song[at + _PITCH], song[at + _INTERVAL] = songs.semitones[note], interval
        song[at + _LOG_SECONDS], song[at + _PHRASING] = np.log(seconds), phrasing_of(songs, note)
        song[at + _STRICTNESS] = f32(1) / (f32(1) + f32(leap_slack) * abs(interval))
        song[at + _SKIP_COST] = weights[_SKIPPED_NOTE] + weights[_SKIPPED_SECONDS] * seconds
        if sung <= bands.most[p, 0]:
            first_row[at + _COST] = weights[_START] * (1 - phrasing_of(songs, note - 1))
            first_row[at + _KEY], first_row[at + _PACE] = NO_KEY, 0


@inlined
def _retrace(
    hum: Segments,
    drift: Drift,
    songs: SungNotes,
    bands: Bands,
    p: int,
    lane: int,
    sung: int,
    rows: Floats,
    song: Floats,
    paths: Paths,
) -> None:
    """Follows passage `p`'s best path back from the last cut, noting its notes and adding up its terms."""
    cut, totals = len(rows) - 1, paths.terms[p]
    while cut:
        move = int(rows[cut, u(sung * LANES + lane) + _MOVE])
        if move == _PASSED_OVER:
            cut -= 1
            totals[_EXTRA_SOUND] += 1
            totals[_EXTRA_SECONDS] += hum.sounded_seconds[cut + 1] - hum.sounded_seconds[cut]
            continue
        sung -= 1
        note, at = bands.first_note[p] + sung, u(sung * LANES + lane)
        if move == _SKIPPED:
            totals[_SKIPPED_NOTE] += 1
            totals[_SKIPPED_SECONDS] += seconds_between(songs, note, note + 1) * bands.stretch[p]
            continue
        cut -= move
        paths.note[p, cut], paths.end_cut[p, cut] = note, cut + move
        terms = sing(heard(hum, drift, cut, move), _written(song, at), _singer(rows[cut], at))[0]
        for term in range(len(NOTE_TERMS)):
            totals[term] += terms[term]
        for term in range(len(SEGMENT_TERMS)):
            totals[_FIRST_SEGMENT_TERM + term] += hum.terms[cut, move - 1, term]
    totals[_START] = 1 - phrasing_of(songs, bands.first_note[p] + sung - 1)


@kernel
def _align(
    hum: Segments,
    prices: Floats,
    weights: Floats,
    note_weights: tuple[Real, ...],
    drift: Drift,
    songs: SungNotes,
    bands: Bands,
    order: Longs,
    paths: Paths,
    rows: Floats,
    song: Floats,
    low: Ints,
    high: Ints,
) -> None:
    cuts, count = len(rows), len(paths.cost)
    for batch in range(0, count, LANES):
        passages = order[batch : batch + LANES]
        for cut in range(cuts):
            low[cut], high[cut] = MOST_NOTES, 0
            for p in passages:
                low[cut], high[cut] = min(low[cut], bands.fewest[p, cut]), max(high[cut], bands.most[p, cut])
            for at in range(u(low[cut] * LANES), u((high[cut] + 1) * LANES)):
                rows[cut, at + _COST] = _NEVER
                rows[cut, at + _KEY] = rows[cut, at + _PACE] = rows[cut, at + _OFFSET] = 0
        for lane, p in enumerate(passages):
            _load(songs, bands, p, lane, high[-1], weights, drift.leap_slack, song, rows[0])

        for cut in range(cuts - 1):
            row = rows[cut]
            if cut:
                _skip_notes(row, song, low[cut], high[cut])
            seconds = hum.sounded_seconds[cut + 1] - hum.sounded_seconds[cut]
            _pass_over(
                row,
                rows[cut + 1],
                low[cut + 1],
                high[cut] + 1,
                weights[_EXTRA_SOUND] + weights[_EXTRA_SECONDS] * seconds,
            )
            for pieces in range(1, hum.most_pieces[cut] + 1):
                to = cut + pieces
                reach = max(low[cut], low[to] - 1), min(high[cut] + 1, high[to])
                _sing_notes(
                    row,
                    rows[to],
                    song,
                    reach[0],
                    reach[1],
                    heard(hum, drift, cut, pieces),
                    pieces,
                    prices[cut, pieces - 1],
                    note_weights,
                )

        for lane, p in enumerate(passages):
            best_sung = -1
            for sung in range(low[-1], high[-1] + 1):
                cost = rows[-1, sung * LANES + lane]
                if cost < min(paths.cost[p], _NEVER / 2):
                    paths.cost[p], best_sung = cost, sung
            if best_sung >= 0 and len(paths.terms):
                _retrace(hum, drift, songs, bands, p, lane, best_sung, rows, song, paths)


class Aligner:
    def __init__(self, songs: SungNotes, weights: Floats, drift: Drift) -> None:
        self._songs, self._weights, self._drift = songs, weights, drift
        self._note_weights = tuple(weights[: len(NOTE_TERMS)])

    def prices(self, hum: Segments) -> Floats:
        """What each segment costs as a note, whichever note it is."""
        prices = hum.terms.reshape(-1, len(SEGMENT_TERMS)) @ self._weights[_FIRST_SEGMENT_TERM:]
        return prices.reshape(hum.semitones.shape)

    def paths(self, hum: Segments, bands: Bands, *, retrace: bool) -> Paths:
        """Without `retrace`, only the costs are filled in."""
        count, cuts, weights = len(bands.first_note), len(hum.cut_frames), self._weights
        traced = count if retrace else 0
        paths = Paths(
            np.full(count, np.inf, np.float32),
            np.full((traced, cuts), -1, np.int32),
            np.zeros((traced, cuts), np.int32),
            np.zeros((traced, len(TERMS)), np.float32),
        )
        # A batch works through the union of its bands, so passages with like bands go together.
        order = np.argsort(bands.fewest[:, cuts // 4 :: max(cuts // 4, 1)].sum(axis=1), kind="stable")
        scratch = _on_a_cache_line((6 + cuts * 5) * _FIELD)
        song, rows = scratch[: 6 * _FIELD], scratch[6 * _FIELD :].reshape(cuts, -1)
        song.fill(0)
        _align(
            hum, self.prices(hum), weights, self._note_weights, self._drift, self._songs, bands, order, paths,
            rows, song, np.empty(cuts, np.int32), np.empty(cuts, np.int32),
        )  # fmt: skip
        return paths


def _on_a_cache_line(count: int) -> Floats:
    """Room in which no group of lanes straddles two lines. Clearing it all would empty the processor's cache."""
    spare = np.empty(count + LANES, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + count]
