"""Every stretch of a hum that might be one note. Which of them are is only decided against a song."""

from typing import NamedTuple

import numpy as np

from humdex.indexer.windows.align.cells import Line
from humdex.music.arrays import Bools, Floats, Longs, read_only
from humdex.music.jit import inlined, kernel
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour

LONGEST = 14  # pieces in a segment
SEGMENT_TERMS = ("note", "wobble", "swerve", "inner_gap", "after_gap", "after_step", "after_dip")

_CLOSEST_CUT_FRAMES = 4
_FARTHEST_CUT_FRAMES = 14  # a repeated note may start with no sign at all
_STEP_FRAMES = 4
_SIGN_STRENGTHS = np.array([2, 1, 1], np.float32)  # of a gap, a step and a dip, as places to cut
_UNLIKE_A_NOTE = np.array([0, 0.3, 1, 1, 0, 0, 0])  # for each of SEGMENT_TERMS
_MOST_UNLIKE_A_NOTE = 1.0  # higher lets a sloppier note stay whole, and gives the aligner more segments to try


class Segments(NamedTuple):
    """The hum is cut at `cut_frames`. Entry [i, n] of a table is about the segment from cut i to cut i + n + 1."""

    cut_frames: Longs
    sounded_seconds: Floats  # up to each cut
    onset: Floats  # how clearly a new sound starts at each cut, apart from its pitch: 0 to 1
    change: Floats  # the chance that a note of a new pitch starts at each cut
    most_pieces: Longs  # longer segments from this cut are plainly not one note
    semitones: Floats
    weight: Floats  # how far its pitch can be trusted
    log_seconds: Floats
    end_gap: Floats  # how much of a breath it ends with: 0 to 1
    terms: Floats  # [i, n, SEGMENT_TERMS]


@kernel
def _onset_signs(semitones: Floats, voiced: Bools, loudness_db: Floats) -> Floats:
    """For each frame, from 0 to 1: that a gap ends, that the pitch steps, and that the loudness comes out of a dip."""
    frames = len(semitones)
    signs = np.zeros((frames, 3), np.float32)
    gap = 0
    for frame in range(1, frames):
        gap = 0 if voiced[frame - 1] else gap + 1
        if not voiced[frame]:
            continue
        step, before, after = 0.0, -200.0, -200.0
        for away in range(_STEP_FRAMES):
            later, earlier = min(frame + away, frames - 1), max(frame - 1 - away, 0)
            step += (semitones[later] - semitones[earlier]) * (_STEP_FRAMES + 1 - away) / 14
            before, after = max(before, loudness_db[max(earlier - 2, 0)]), max(after, loudness_db[later])
        dip = max(after - loudness_db[frame - 1], 0) * 0.6 + max(min(before, after) - loudness_db[frame - 1], 0) * 0.6
        signs[frame, 0] = gap / (gap + 1.5)
        signs[frame, 1] = abs(step) / (abs(step) + 1)
        signs[frame, 2] = 0 if gap else dip / (dip + 5)
    return signs


@kernel
def _cuts(strength: Floats, voiced: Bools, strongest_first: Longs) -> Longs:
    """The peaks of `strength` that keep clear of stronger ones, then weaker frames wherever cuts are far apart."""
    frames = len(strength)
    clearance = np.empty(frames, np.int64)
    for frame in range(frames):
        clearance[frame] = min(frame, frames - frame)
    for peaks_only in (True, False):
        for frame in strongest_first:
            if peaks_only:
                peak = 0 < frame < frames - 1 and strength[frame] >= max(strength[frame - 1], strength[frame + 1], 0.25)
                wanted = peak and clearance[frame] >= _CLOSEST_CUT_FRAMES
            else:
                wanted = voiced[frame] and clearance[frame] > _FARTHEST_CUT_FRAMES // 2
            if wanted:
                for near in range(max(frame - _FARTHEST_CUT_FRAMES, 0), min(frame + _FARTHEST_CUT_FRAMES, frames)):
                    clearance[near] = min(clearance[near], abs(near - frame))
    return clearance


@kernel
def _describe(semitones: Floats, voiced: Bools, signs: Floats, cuts: Longs) -> tuple[Floats, Floats]:
    frames, pieces = len(semitones), len(cuts) - 1
    steadiness = np.zeros(frames, np.float32)
    for frame in range(frames):
        slope = semitones[min(frame + 1, frames - 1)] - semitones[max(frame - 1, 0)]
        steadiness[frame] = (1 if voiced[frame] else 1e-3) / (1 + 3 * slope * slope)
    tables = np.zeros((4, pieces, LONGEST), np.float32)
    terms = np.zeros((pieces, LONGEST, len(SEGMENT_TERMS)), np.float32)
    one = np.float32(1)
    for cut in range(pieces):
        for extra in range(min(LONGEST, pieces - cut)):
            start, end = cuts[cut], cuts[cut + extra + 1]
            pitch, steady, sounds = semitones[start:end], steadiness[start:end], voiced[start:end]
            # A mean that discounts the scoop into the note, then twice more discounts what is far from that mean.
            centre, reach = np.float32(0), np.float32(0)
            for _ in range(3):
                total, mass = np.float32(0), np.float32(0)
                for frame in range(end - start):
                    away = pitch[frame] - centre
                    share = steady[frame] * min(np.float32(frame + 1), np.float32(5)) / (one + reach * away * away)
                    total, mass = total + share * pitch[frame], mass + share
                centre, reach = total / mass, np.float32(2)
            wobble, swerve, sounded = np.float32(0), np.float32(0), np.float32(0)
            for frame in range(end - start):
                away = abs(pitch[frame] - centre)
                wobble += min(away, one) * np.float32(sounds[frame])
                swerve += min(max(away - np.float32(0.7), np.float32(0)), np.float32(3)) * steady[frame]
                sounded += np.float32(sounds[frame])
            end_gap = 0
            while end_gap < end - start and not sounds[end - start - 1 - end_gap]:
                end_gap += 1
            tables[0, cut, extra] = centre
            tables[1, cut, extra] = np.sqrt(sounded / FRAMES_PER_SECOND / 0.3)
            tables[2, cut, extra] = np.log((end - start) / FRAMES_PER_SECOND)
            tables[3, cut, extra] = min(max(end_gap - 4, 0) / 12, 1)
            row = terms[cut, extra]
            row[0], row[1], row[2] = 1, wobble / 10, swerve / 10
            row[3] = min(end - start - sounded - end_gap, 20) / 10
            row[4], row[5], row[6] = -signs[start, 0], -signs[start, 1], -signs[start, 2]
    return tables, terms


@inlined
def _chance_of_change(gap: float, step: float, leap: float, weight_before: float, weight_after: float) -> float:
    """A logistic model of whether a note of a new pitch starts at a cut. Each trait runs from 0 to 1."""
    held = 2.4 * min(weight_before, 1.0) + 3.2 * min(weight_after, 1.0)
    return float(1 / (1 + np.exp(9.3 - 2.6 * gap - 3.7 * step - 5.0 * leap / (leap + 1) - held)))


@kernel
def _describe_cuts(
    voiced: Bools, signs: Floats, cuts: Longs, tables: Floats, terms: Floats
) -> tuple[Floats, Floats, Floats, Longs]:
    """The `sounded_seconds`, `onset`, `change` and `most_pieces` of Segments."""
    pieces, semitones, weight = len(cuts) - 1, tables[0], tables[1]
    sounded_seconds, most_pieces = np.zeros(pieces + 1, np.float32), np.empty(pieces, np.int64)
    onset, change, sounded = np.empty(pieces, np.float32), np.empty(pieces, np.float32), 0
    for cut in range(pieces):
        for frame in range(cuts[cut], cuts[cut + 1]):
            sounded += voiced[frame]
        gap, step, dip = signs[cuts[cut], 0], signs[cuts[cut], 1], signs[cuts[cut], 2]
        sounded_seconds[cut + 1], onset[cut], change[cut] = sounded / FRAMES_PER_SECOND, gap + dip, 1
        if cut:
            leap = abs(semitones[cut, 0] - semitones[cut - 1, 0])
            change[cut] = _chance_of_change(gap, step, leap, weight[cut - 1, 0], weight[cut, 0])
        most_pieces[cut] = 1
        for extra in range(1, LONGEST):
            unlike_a_note = 0.0
            for term in range(len(SEGMENT_TERMS)):
                unlike_a_note += terms[cut, extra, term] * _UNLIKE_A_NOTE[term]
            if unlike_a_note > _MOST_UNLIKE_A_NOTE or not weight[cut, extra]:
                break
            most_pieces[cut] += 1
    return sounded_seconds, onset, change, most_pieces


def segments_of(contour: Contour) -> Segments:
    signs = _onset_signs(contour.semitones, contour.voiced, contour.loudness_db)
    strength = signs @ _SIGN_STRENGTHS
    cuts = np.append(
        np.flatnonzero(_cuts(strength, contour.voiced, np.argsort(-strength, kind="stable")) == 0), len(contour)
    )
    tables, terms = _describe(contour.semitones, contour.voiced, signs, cuts)
    sounded_seconds, onset, change, most_pieces = _describe_cuts(contour.voiced, signs, cuts, tables, terms)
    return Segments(
        cuts, sounded_seconds, onset, change, most_pieces, tables[0], tables[1], tables[2], tables[3], terms
    )


def line_of(contour: Contour, hum: Segments) -> Line:
    """A step to a frame, with two kinds of onset: a new sound, and a new pitch."""
    onsets = np.zeros((len(contour), 2), np.float32)
    onsets[hum.cut_frames[:-1]] = np.column_stack([np.minimum(hum.onset, 1), hum.change])
    onsets[0] = 1
    edge_seconds = np.arange(len(contour) + 1) / FRAMES_PER_SECOND
    return Line(edge_seconds, read_only(contour.semitones), (~contour.voiced).astype(np.float32), onsets)
