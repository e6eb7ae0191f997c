"""How a singer would time a written melody."""

import numpy as np

from humdex.indexer.windows.align.cells import Line
from humdex.music.arrays import Floats, Ints, read_only
from humdex.music.jit import kernel
from humdex.music.melody import MelodyTable

_NEIGHBOURS = 8  # on each side, for a note's sense of the pace around it
_GRACE_SECONDS = 0.1  # shorter notes are ornaments, and do not set the pace
_PATIENCE = 1.75  # people hold a note and its rest in full up to this many ordinary notes, and then hurry on
_ORDINARY, _PHRASE_END = 1.4, 4.0  # in ordinary notes
TICKS_PER_SECOND = 1024  # whole ticks add up exactly, so a melody is timed the same wherever it stands in the table


@kernel
def _timing(onset_seconds: Floats, duration_seconds: Floats, first_note: Ints) -> tuple[Floats, Floats]:
    sung_seconds, phrase_end = np.empty_like(onset_seconds), np.empty_like(onset_seconds)
    for melody in range(len(first_note) - 1):
        first, end = first_note[melody], first_note[melody + 1]
        rate_sum = np.zeros(end - first + 1)
        for note in range(first, end):
            spacing = onset_seconds[note + 1] - onset_seconds[note] if note + 1 < end else duration_seconds[note]
            sung_seconds[note] = max(spacing, 0.01)
            rate_sum[note - first + 1] = rate_sum[note - first] + 1 / max(sung_seconds[note], _GRACE_SECONDS)
        ordinary = 0.0
        for note in range(first, end):
            left, right = max(note - _NEIGHBOURS, first) - first, min(note + _NEIGHBOURS + 1, end) - first
            ordinary = (right - left) / (rate_sum[right] - rate_sum[left])  # a harmonic mean, which rests hardly move
            length = sung_seconds[note] / ordinary
            phrase_end[note] = min(max(np.log(length / _ORDINARY) / np.log(_PHRASE_END / _ORDINARY), 0), 1)
            if length > _PATIENCE:
                sung_seconds[note] = ordinary * (2 * _PATIENCE - _PATIENCE**2 / length)
        phrase_end[end - 1], sung_seconds[end - 1] = 1, 1.5 * _PATIENCE * ordinary
        for note in range(first, end):
            sung_seconds[note] = np.rint(sung_seconds[note] * TICKS_PER_SECOND) / TICKS_PER_SECOND
    return sung_seconds, phrase_end


def sung_line(melodies: MelodyTable) -> Line:
    """All melodies on one clock, a step to a note, with long notes and rests shortened as people shorten them.

    The phrasing of a note runs from 0, for one of ordinary length, to 1 for one that clearly ends a phrase.
    """
    notes = melodies.notes
    seconds, phrase_end = _timing(
        read_only(notes.onset_seconds), read_only(notes.duration_seconds), read_only(melodies.first_note)
    )
    edge_seconds = np.zeros(len(notes) + 1)
    np.cumsum(seconds, dtype=np.float64, out=edge_seconds[1:])
    return Line(edge_seconds, read_only(notes.semitones), phrase_end, np.ones((1, 1), np.float32))
