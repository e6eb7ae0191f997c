"""What to search for in place of a hum: its parts if it is long, and repairs if it is not found as it is."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Bools, Doubles
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour, contour_of

LONGEST_FRAMES = 20 * FRAMES_PER_SECOND  # of a variant; more adds time, and the risk of a skipped or repeated line

_LONG_PART_FRAMES, _SHORT_PART_FRAMES = 14 * FRAMES_PER_SECOND, 7 * FRAMES_PER_SECOND
_MOST_PARTS = 4  # of each length
_WORTH_DIVIDING = 0.002  # where one part of a hum fits a song, the whole nearly always has this much confidence
_BACKGROUND_DB = 10.0  # below the loud frames of the hum
_REGISTER_SEMITONES = 9.0
_LEAST_REMOVED_SHARE = 0.1  # removing less would not change the answer
_LEAP_FRAMES, _REGISTER_FRAMES = 6, 75
_POSSIBLE_OCTAVE_JUMP, _LIKELY_OCTAVE_JUMP = 6.5, 9.0  # semitones


class Variant(NamedTuple):
    contour: Contour
    likely: bool  # as likely as the hum itself; the rest are long shots


def parts_of(contour: Contour) -> list[Contour]:
    """Of a hum that is longer than LONGEST_FRAMES. Short parts come first, since fewer of them span a restart."""
    return _parts(contour, _SHORT_PART_FRAMES) + _parts(contour, _LONG_PART_FRAMES)


def variants_of(track: PitchTrack, contour: Contour, confidence: float) -> Iterator[Variant]:
    """The most promising first. `contour` is that of `track`, and `confidence` that of its best match."""
    if in_one_octave := _in_one_octave(contour):
        yield in_one_octave
    for repair in (_foreground, _main_register):
        if (repaired := repair(track)) and len(repaired) >= FRAMES_PER_SECOND:
            yield Variant(repaired[:LONGEST_FRAMES], likely=False)
    if confidence >= _WORTH_DIVIDING and len(parts := _parts(contour, _SHORT_PART_FRAMES)) > 1:
        yield from (Variant(part, likely=False) for part in parts)


def _parts(contour: Contour, frames: int) -> list[Contour]:
    """Parts of about this length, divided at the longest gaps, where singers start again or skip a line."""
    sounding = np.flatnonzero(contour.voiced)
    gap_before = np.zeros(len(contour))
    gap_before[sounding[1:]] = np.diff(contour.clip_seconds[sounding])
    edges = [0]
    while len(contour) - edges[-1] > 1.4 * frames:
        earliest, latest = (
            edges[-1] + int(0.55 * frames),
            min(edges[-1] + int(1.3 * frames), len(contour) - frames // 2),
        )
        edges.append(earliest + int(gap_before[earliest:latest].argmax()))
    edges.append(len(contour))
    spread = np.unique(np.linspace(0, len(edges) - 2, _MOST_PARTS).round().astype(int))
    return [contour[edges[part] : edges[part + 1]] for part in spread]


def _foreground(track: PitchTrack) -> Contour | None:
    """Without the quiet frames, which may be other music showing through the hum's gaps."""
    if track.loudness_db is None:
        return None
    levels = np.sort(track.loudness_db[track.semitones > 0])
    return _without(track, track.loudness_db < levels[int(0.85 * len(levels))] - _BACKGROUND_DB)


def _main_register(track: PitchTrack) -> Contour | None:
    """Without the frames far from the usual pitch, which may be a second voice or a transcriber's mistakes."""
    usual = np.median(track.semitones[track.semitones > 0])
    return _without(track, abs(track.semitones - usual) > _REGISTER_SEMITONES)


def _without(track: PitchTrack, removed: Bools) -> Contour | None:
    if removed[track.semitones > 0].mean() < _LEAST_REMOVED_SHARE:
        return None
    return contour_of(replace(track, semitones=track.semitones * ~removed))


def _in_one_octave(contour: Contour) -> Variant | None:
    """As it would be if a wide and lasting leap were the singer changing octave."""
    frames, sums = np.arange(1, len(contour)), np.append(0, np.cumsum(contour.semitones, dtype=np.float64))

    def rise(reach: int) -> Doubles:
        before, after = np.maximum(frames - reach, 0), np.minimum(frames + reach, len(contour))
        means = (sums[after] - sums[frames]) / (after - frames), (sums[frames] - sums[before]) / (frames - before)
        return np.asarray(means[0] - means[1])

    leaps = (rise(_LEAP_FRAMES) + rise(_REGISTER_FRAMES)) / 2
    widest = int(abs(leaps).argmax())
    if abs(leaps[widest]) < _POSSIBLE_OCTAVE_JUMP:
        return None
    octave = np.where(np.arange(len(contour)) > widest, 12 * np.sign(leaps[widest]), 0).astype(np.float32)
    return Variant(replace(contour, semitones=contour.semitones - octave), abs(leaps[widest]) >= _LIKELY_OCTAVE_JUMP)
