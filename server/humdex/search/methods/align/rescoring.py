"""A network's second opinion of an aligned passage.

The aligner must judge each note alone. This sees the notes around it and the hum as a whole, so it can tell an
arranger's liberty from a wrong note, and a careless singer from a wrong song.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from humdex.music.arrays import Doubles, Floats, Ints
from humdex.music.jit import between, inlined, kernel
from humdex.music.network import Network, load_networks
from humdex.search.methods.align.contour import FRAMES_PER_SECOND
from humdex.search.methods.align.segments import SEGMENT_TERMS, Segments
from humdex.search.methods.align.sung_notes import SungNotes, phrasing_of, seconds_between

RESCORER_PATH = Path(__file__).with_name("rescorer.npz")

# The features of a piece of the hum, each scaled to about unit size: those of the piece alone, those of the note that
# it is sung to, and those of that note's start, which only its first piece has.
(
    _LOG_SECONDS, _SOUNDED, _END_GAP, _ONSET, _CHANGE, _WOBBLE, _SWERVE, _STEP, _IS_FIRST, _IS_LAST,
    _IS_SUNG, _PIECE_ERROR, _PIECE_MISS, _NOTE_ERROR, _OCTAVE_JUMP, _LENGTH_ERROR, _WRITTEN_LOG_SECONDS, _PHRASING,
    _HEIGHT, _NEXT_INTERVAL,
    _STARTS_NOTE, _LENGTH_MISS, _PHRASING_BEFORE, _LATENESS, _SKIPPED_NOTES, _SKIPPED_SECONDS, _SKIPPED_LEAP,
    _INTERVAL, _INTERVAL_ERROR, _INTERVAL_MISS, _IS_REPEAT, _PROGRESS,
) = range(32)  # fmt: skip
FEATURES = _PROGRESS + 1
NEAR_PIECES, FAR_PIECES = 1, 2  # how far to each side the first and the second layer look

_WOBBLE_TERM, _SWERVE_TERM = SEGMENT_TERMS.index("wobble"), SEGMENT_TERMS.index("swerve")


@inlined
def _within(value: float, reach: float) -> float:
    return min(max(value, -reach), reach)


@inlined
def _octaves_in(semitones: float) -> float:
    return float(12 * np.rint(semitones / 12)) if abs(semitones) > 8.5 else 0.0


@kernel
def features_of(hum: Segments, songs: SungNotes, note: Ints, end_cut: Ints, key: Doubles, stretch: Doubles) -> Floats:
    """(passages, pieces, FEATURES). `note` and `end_cut` are those of Paths. Each passage has a key and stretch."""
    pieces, written = len(hum.onset), songs.semitones
    features, seconds = np.zeros((len(note), pieces, FEATURES), np.float32), hum.cut_frames / FRAMES_PER_SECOND
    starts = np.empty(pieces + 1, np.int64)
    for p in range(len(note)):
        sung, mean_pitch, mean_lateness = 0, 0.0, 0.0
        for piece in range(pieces):
            row, length = features[p, piece], seconds[piece + 1] - seconds[piece]
            row[_LOG_SECONDS], row[_PROGRESS] = np.log(5 * length), piece / pieces
            row[_SOUNDED] = (hum.sounded_seconds[piece + 1] - hum.sounded_seconds[piece]) / length - 0.8
            row[_END_GAP], row[_ONSET], row[_CHANGE] = (
                hum.end_gap[piece, 0],
                min(hum.onset[piece], 1),
                hum.change[piece],
            )
            row[_WOBBLE], row[_SWERVE] = (
                2 * hum.terms[piece, 0, _WOBBLE_TERM],
                min(2 * hum.terms[piece, 0, _SWERVE_TERM], 3),
            )
            row[_STEP] = _within(hum.semitones[piece, 0] - hum.semitones[max(piece - 1, 0), 0], 12) / 3
            row[_IS_FIRST], row[_IS_LAST] = piece == 0, piece == pieces - 1
            if note[p, piece] >= 0:
                starts[sung] = piece
                sung += 1
                mean_pitch += (written[note[p, piece]] - mean_pitch) / sung
                due = stretch[p] * seconds_between(songs, note[p, starts[0]], note[p, piece])
                mean_lateness += (seconds[piece] - due - mean_lateness) / sung
        last_error = 0.0
        for place in range(sung):
            start, is_last = starts[place], place == sung - 1
            own, end = note[p, start], end_cut[p, start]
            following, next_start = (own + 1, end) if is_last else (note[p, starts[place + 1]], starts[place + 1])
            written_seconds = seconds_between(songs, own, following) * stretch[p]
            length_error = _within(np.log((seconds[next_start] - seconds[start]) / written_seconds), 2)
            error = hum.semitones[start, end - start - 1] - written[own] - key[p]
            octaves = _octaves_in(error)
            for piece in range(start, end):
                row, piece_error = (
                    features[p, piece],
                    _within(hum.semitones[piece, 0] - written[own] - key[p] - octaves, 6),
                )
                row[_IS_SUNG], row[_PIECE_ERROR], row[_PIECE_MISS] = 1, piece_error / 1.5, min(abs(piece_error), 2)
                row[_NOTE_ERROR], row[_OCTAVE_JUMP] = _within(error - octaves, 6) / 1.5, octaves != 0
                row[_LENGTH_ERROR], row[_WRITTEN_LOG_SECONDS] = 2 * length_error, np.log(3 * written_seconds)
                row[_PHRASING], row[_HEIGHT] = phrasing_of(songs, own), _within(written[own] - mean_pitch, 15) / 4
                row[_NEXT_INTERVAL] = 0 if is_last else _within(written[following] - written[own], 12) / 4
            row = features[p, start]
            row[_STARTS_NOTE], row[_LENGTH_MISS], row[_PHRASING_BEFORE] = (
                1,
                2 * abs(length_error),
                phrasing_of(songs, own - 1),
            )
            due = stretch[p] * seconds_between(songs, note[p, starts[0]], own)
            row[_LATENESS] = 3 * _within(seconds[start] - due - mean_lateness, 1)
            if place:
                before = note[p, starts[place - 1]]
                row[_SKIPPED_NOTES] = min(own - before - 1, 3)
                row[_SKIPPED_SECONDS] = np.log1p(5 * seconds_between(songs, before + 1, own) * stretch[p])
                for skipped in range(before + 1, own):
                    leap = min(abs(written[skipped] - written[before]), abs(written[skipped] - written[own]), 4)
                    row[_SKIPPED_LEAP] = max(row[_SKIPPED_LEAP], leap / 2)
                interval, slip = (
                    written[own] - written[before],
                    _within(error - last_error - _octaves_in(error - last_error), 6),
                )
                row[_INTERVAL], row[_IS_REPEAT] = _within(interval, 14) / 3, abs(interval) < 0.5
                row[_INTERVAL_ERROR], row[_INTERVAL_MISS] = slip / 1.5, min(abs(slip), 2)
            last_error = error
    return features


@dataclass(frozen=True)
class Rescorer:
    """Two convolutions along the hum, then a cost for each piece. A later layer also sees the last one's mean."""

    near: Network
    far: Network
    far_mean: Network
    piece: Network
    piece_mean: Network
    cost: Network

    @classmethod
    def load(cls) -> "Rescorer":
        return cls(**load_networks(RESCORER_PATH))

    def __call__(self, features: Floats) -> Floats:
        """A cost for each passage, to be added to its other terms."""
        near = _each(self.near, _with_neighbours(features, NEAR_PIECES))
        hidden = np.zeros_like(near)
        mean = _add_rectified(hidden, near, np.zeros_like(near[:, 0], order="C"))
        mean = _add_rectified(hidden, _each(self.far, _with_neighbours(hidden, FAR_PIECES)), self.far_mean(mean))
        mean = _add_rectified(np.zeros_like(hidden), _each(self.piece, hidden), self.piece_mean(mean))
        return self.cost(mean * features.shape[1])[:, 0]


@kernel
def _add_rectified(hidden: Floats, outputs: Floats, offsets: Floats) -> Floats:
    """Adds the ReLU of each piece's outputs plus its passage's offsets to `hidden`, and gives each passage's mean."""
    passages, pieces, width = hidden.shape
    mean = np.zeros((passages, width), np.float32)
    for p in range(passages):
        for piece in range(pieces):
            for unit in range(width):
                hidden[p, piece, unit] += between(outputs[p, piece, unit] + offsets[p, unit], 0, np.inf)
                mean[p, unit] += hidden[p, piece, unit] / np.float32(pieces)
    return mean


def _each(network: Network, rows: Floats) -> Floats:
    return network(rows.reshape(-1, rows.shape[2])).reshape(*rows.shape[:2], -1)


@kernel
def _with_neighbours(rows: Floats, reach: int) -> Floats:
    """Each piece between those `reach` before and after it, with zeros past the ends."""
    passages, pieces, width = rows.shape
    joined = np.zeros((passages, pieces, 3 * width), np.float32)
    for p in range(passages):
        for piece in range(pieces):
            for side in range(3):
                neighbour = piece + (side - 1) * reach
                if 0 <= neighbour < pieces:
                    for unit in range(width):
                        joined[p, piece, np.uint64(side * width + unit)] = rows[p, neighbour, unit]
    return joined
