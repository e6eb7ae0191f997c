"""A written passage, and the notes that someone who knows the song would sing for it.

People sing what they remember of a recording, and an arranger wrote down something a little different. That difference
is simulated, or taken from a second arranger's file of the same song.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Doubles, Ints, Longs
from humdex.music.jit import kernel
from humdex.music.melody import Melody, MelodyTable

NOTES = 44  # in a passage

_GRACE_SECONDS = 0.1
_CELL_BEATS = 0.25
_HELD_BEATS = 1.5  # later in a note or a rest, two files that agree say nothing
_LEAST_AGREEMENT, _MOST_AGREEMENT = 0.58, 0.99  # less is another passage, and more is a copy
_MOST_PASSAGES = 12  # of one pair of files


class Rendition(NamedTuple):
    """`written` is a range of the MelodyTable's notes. Each other array has a value for each sung note."""

    written: range
    semitones: Doubles
    onset_seconds: Doubles
    end_seconds: Doubles
    written_seconds: Doubles  # where the note stands in the written melody


def remembered(rng: np.random.Generator, melodies: MelodyTable, written: range) -> Rendition:
    """Without most grace notes, and with some notes merged, split, moved by a step of the scale or syncopated."""
    notes, count = melodies.notes[written.start : written.stop], len(written)
    freedom = rng.choice([0, 0, 0.3, 0.7, 1.5])
    pitches, onsets = notes.semitones.astype(np.float64), notes.onset_seconds.astype(np.float64)
    spacing = np.append(np.diff(onsets), max(notes.duration_seconds[-1], 0.2))
    typical = np.median(spacing)

    scale = np.unique(np.rint(pitches))
    neighbour = scale[(np.searchsorted(scale, np.rint(pitches)) + rng.choice([-1, 1], count)).clip(0, len(scale) - 1)]
    is_repeat, is_brief = np.diff(pitches, prepend=0) == 0, spacing < min(1.05 * typical, 0.3)
    dropped = rng.random(count) < 0.8 * (spacing < _GRACE_SECONDS) + freedom * (0.12 * is_repeat + 0.05 * is_brief)
    dropped[[0, -1]] = False
    pitches = np.where((rng.random(count) < 0.03 * freedom) & (abs(neighbour - pitches) < 5), neighbour, pitches)
    leeway = np.minimum(np.minimum(spacing, np.roll(spacing, 1)), 2 * typical)
    shifts = (rng.random(count) < 0.1 * freedom) * rng.choice([-0.45, 0.45], count) * leeway

    kept = np.flatnonzero(~dropped)
    ends = (onsets + notes.duration_seconds)[np.append(kept[1:], count) - 1]
    pitches, clock, onsets = pitches[kept], onsets[kept], (onsets + shifts)[kept]
    room = np.minimum(np.diff(onsets, append=np.inf), 1.3 * (ends - onsets))
    split = (room > 0.3) & (rng.random(len(kept)) < 0.07 * freedom)
    later, step = np.minimum(room / 2, 1.5 * typical), rng.choice([0, 0, 0, 0, -2, -1, 1, 2], len(kept))
    second_halves = np.array([pitches + step, onsets + later, ends, clock + later])[:, split]
    sung = np.hstack([np.array([pitches, onsets, ends, clock]), second_halves])
    pitches, onsets, ends, clock = sung[:, np.argsort(sung[1])]
    return Rendition(written, pitches, onsets, ends, np.maximum.accumulate(clock))


def from_other_versions(
    rng: np.random.Generator, melodies: MelodyTable, versions: Sequence[Longs]
) -> Iterator[Rendition]:
    """Passages of one file's tune, each with the place in another file of its song that agrees with it best."""
    for songs in versions:
        for sung_song in songs:
            tune = melodies[int(np.searchsorted(melodies.song, sung_song))]
            for other in rng.permutation(songs[songs != sung_song])[:2]:
                first, end = np.searchsorted(melodies.song, [other, other + 1])
                for melody in range(first, min(end, first + 2)):
                    if min(len(tune), len(melodies[melody])) > NOTES:
                        yield from _shared_passages(tune, melodies[melody], int(melodies.first_note[melody]))


def _shared_passages(sung: Melody, written: Melody, first_written_note: int) -> Iterator[Rendition]:
    # One file may count in beats twice as long as the other's.
    beat_seconds = [np.ptp(each.onset_seconds) / np.ptp(each.onset_beats) for each in (sung, written)]
    beats = sung.onset_beats * 2.0 ** np.rint(np.log2(beat_seconds[0] / beat_seconds[1]))
    grid = np.arange(_CELL_BEATS / 2, written.onset_beats[-1] + 4, _CELL_BEATS)
    written_keys = np.rint(written.semitones[(np.searchsorted(written.onset_beats, grid) - 1).clip(0)]).astype(np.int32)
    for first in range(0, len(sung) - NOTES, 3 * NOTES // 4)[:_MOST_PASSAGES]:
        passage, own_beats = sung[first : first + NOTES], beats[first : first + NOTES] - np.floor(beats[first])
        moments = grid[grid < own_beats[-1] + 1]
        note = np.searchsorted(own_beats, moments) - 1
        cells = np.flatnonzero((note >= 0) & (moments - own_beats[note] < _HELD_BEATS))
        if len(cells) < NOTES // 2:
            continue
        agreement, offset = _best_offset(cells, np.rint(passage.semitones[note[cells]]).astype(np.int32), written_keys)
        own_beats += offset * _CELL_BEATS
        start, stop = first_written_note + np.searchsorted(written.onset_beats, own_beats[[0, -1]] + [-0.3, 0.3])
        if _LEAST_AGREEMENT <= agreement < _MOST_AGREEMENT and 0.6 < (stop - start) / NOTES < 1.6:
            onsets = passage.onset_seconds.astype(np.float64)
            clock = np.interp(own_beats, written.onset_beats, written.onset_seconds)
            columns = np.array([passage.semitones, onsets, onsets + passage.duration_seconds, clock])
            yield Rendition(range(start, stop), *columns[:, np.diff(onsets, append=np.inf) > _GRACE_SECONDS])


@kernel
def _best_offset(cells: Longs, keys: Ints, written_keys: Ints) -> tuple[float, int]:
    """The largest share of `cells` that agree in one transposition, and the offset in cells at which they do."""
    best, best_offset, counts = 0, 0, np.zeros(12, np.int32)
    for offset in range(0, len(written_keys) - cells[-1], 2):
        counts[:] = 0
        for cell in range(len(cells)):
            counts[np.uint32(written_keys[offset + cells[cell]] - keys[cell] + 132) % np.uint32(12)] += 1
        if counts.max() > best:
            best, best_offset = counts.max(), offset
    return best / len(cells), best_offset
