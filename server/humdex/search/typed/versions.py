"""Which passages belong to versions of one tune."""

import numpy as np

from humdex.music.arrays import Bools, Longs
from humdex.search.typed.note_bytes import NoteBytes

_RIVAL_TUNES = 20  # passages further down have no confidence to share
_NOTES_BEFORE, _NOTES_AFTER = 16, 32
_RUN_STEPS, _RUN_CODES = 4, 1021  # runs of so many changes of pitch are compared, by a hash
_SHARED_RUNS, _FEWEST_RUNS = 0.4, 4


def tunes_of(notes: NoteBytes, melody: Longs, first: Longs, last: Longs, beyond_chance: Bools) -> Longs:
    """For each passage, best first, the first one that holds the same tune, which may be itself.

    Two songs that share a short figure may be different tunes, so their melodies must also be alike around it, unless
    both fit the figure too well for chance. `first` and `last` are each passage's notes in the collection.
    """
    begin, end = notes.first_note[melody], notes.first_note[melody + 1]
    inside = _runs(notes, first, last + 1)
    whole = _runs(notes, np.maximum(first - _NOTES_BEFORE, begin), np.minimum(last + 1 + _NOTES_AFTER, end))
    around = whole & ~inside
    around_counts, whole_counts = np.count_nonzero(around, axis=1), np.count_nonzero(whole, axis=1)
    tunes, free = np.arange(len(melody)), np.ones(len(melody), np.bool_)
    for _ in range(_RIVAL_TUNES):
        if not free.any():
            break
        leader = int(free.argmax())
        needed = np.maximum(_SHARED_RUNS * np.minimum(around_counts, around_counts[leader]), _FEWEST_RUNS)
        alike = around[:, np.flatnonzero(around[leader])].sum(axis=1) >= needed
        shared = whole[:, np.flatnonzero(whole[leader])].sum(axis=1)
        copies = (shared == whole_counts) & (shared == whole_counts[leader]) & (shared > 0)
        same = free & (alike | copies | (beyond_chance & beyond_chance[leader]))
        tunes[same] = leader
        free[same] = free[leader] = False
    return tunes


def _runs(notes: NoteBytes, begin: Longs, end: Longs) -> Bools:
    """[passage, code] whether the notes hold a run with that code. Versions differ most in repeats, so those go."""
    places = np.minimum(begin[:, None] + np.arange((end - begin).max()), end[:, None] - 1)
    pitches: Longs = notes.pitches[places].astype(np.int64)
    steps = (pitches[:, 1:] - pitches[:, :-1]) % 12
    passage, moves = np.nonzero(steps)[0], steps[steps != 0]
    held = np.zeros((len(begin), _RUN_CODES), np.bool_)
    if (count := len(moves) - _RUN_STEPS + 1) > 0:
        codes = np.sum([moves[place : place + count] * 12**place for place in range(_RUN_STEPS)], axis=0)
        unbroken = passage[:count] == passage[-count:]
        held[passage[:count][unbroken], codes[unbroken] % _RUN_CODES] = True
    return held
