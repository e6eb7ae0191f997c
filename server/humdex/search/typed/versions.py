"""Which passages that fit typed notes should share a confidence, as versions of one tune, and not be rivals?

Only the notes around each passage are compared. `humdex.search.versions` compares whole songs, to fold rows.
"""

import numpy as np

from humdex.music.arrays import Bools, Doubles, Longs
from humdex.music.pitch_runs import pitch_runs
from humdex.search.typed.note_bytes import NoteBytes

_RIVAL_TUNES = 20  # passages further down have no confidence to share
_MOST_EXTRA_COST = 11.0  # a version may hold the figure elsewhere in a phrase, and with a note changed
_NOTES_BEFORE, _NOTES_AFTER = 24, 48
_SHARED_RUNS, _FEWEST_RUNS = 0.4, 5


def tunes_of(notes: NoteBytes, melody: Longs, first: Longs, last: Longs, costs: Doubles, beyond_chance: Bools) -> Longs:
    """For each passage, best first, the first one that holds the same tune, which may be itself.

    Two songs that share a short figure may be different tunes, so their melodies must also be alike around it, unless
    both fit the figure too well for chance. `first` and `last` are each passage's notes in the collection.
    """
    count = len(melody)
    begin = np.maximum(first - _NOTES_BEFORE, notes.first_note[melody])
    end = np.minimum(last + 1 + _NOTES_AFTER, notes.first_note[melody + 1])
    passage, run, from_note, to_note = _distinct_runs(notes, begin, end)
    around = (to_note <= first[passage]) | (from_note >= last[passage])
    runs, runs_around = np.bincount(passage, minlength=count), np.bincount(passage[around], minlength=count)

    tunes, free = np.arange(count), np.ones(count, np.bool_)
    for _ in range(_RIVAL_TUNES):
        if not free.any():
            break
        leader, in_leader = int(free.argmax()), np.zeros(len(run), np.bool_)
        in_leader[run[passage == leader]] = True
        shared = in_leader[run]
        needed = np.maximum(_SHARED_RUNS * np.minimum(runs_around, runs_around[leader]), _FEWEST_RUNS)
        alike = np.bincount(passage[shared & around], minlength=count) >= needed
        copies = (np.bincount(passage[shared], minlength=count) == np.maximum(runs, runs[leader])) & (runs > 0)
        fits_too = costs <= costs[leader] + _MOST_EXTRA_COST
        same = free & (((alike | copies) & fits_too) | (beyond_chance & beyond_chance[leader]))
        tunes[same] = leader
        free[same] = free[leader] = False
    return tunes


def _distinct_runs(notes: NoteBytes, begin: Longs, end: Longs) -> tuple[Longs, Longs, Longs, Longs]:
    """Each run's stretch of notes, a number that equal runs share, and its first and last note."""
    places = np.minimum(begin[:, None] + np.arange((end - begin).max()), end[:, None] - 1)
    runs = pitch_runs(notes.pitches[places.ravel()].astype(np.int64))
    stretch = runs.from_note // places.shape[1]
    inside = np.flatnonzero(stretch == runs.to_note // places.shape[1])  # the others join one stretch to the next
    keys, distinct = np.unique(runs.code[inside] * len(begin) + stretch[inside], return_index=True)
    kept, numbers = inside[distinct], np.cumsum(np.diff(keys // len(begin), prepend=-1) > 0) - 1
    return stretch[kept], numbers, places.ravel()[runs.from_note[kept]], places.ravel()[runs.to_note[kept]]
