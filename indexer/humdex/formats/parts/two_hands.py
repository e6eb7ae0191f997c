"""The tune of a part that accompanies itself, found by Viterbi search among the tops of its chords.

A path gains each of its notes' weighted traits, and pays for its leaps. It may skip any note.
"""

from typing import NamedTuple

import numpy as np

from humdex.formats.midi.file import Part
from humdex.formats.parts.skyline import CHORD_SECONDS, chord_tops
from humdex.music.arrays import Doubles, Longs
from humdex.music.jit import kernel

_NEAR_SECONDS, _PHRASE_SECONDS = 0.7, 2.5
_NOTES_IN_REACH = 20  # on each side; more sees past busier accompaniment, and takes longer
_STEP_SEMITONES = 4.5
# Each interval's class: unison, second, third, fourth or fifth, up to an octave, and wider.
LEAP_CLASSES = np.array([0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 5])


class NoteTraits(NamedTuple):
    """Pitch distances are in octaves, and capped. Loudness and length are logarithms of ratios."""

    any_note: float
    below_near_peak: float
    below_phrase_peak: float
    far_below_phrase_peak: float
    above_bass: float
    above_phrase_floor: float
    above_part: float
    louder_than_phrase_peak: float
    louder_than_part: float
    longer_than_phrase_peak: float
    among_lower_voices: float
    under_held_neighbour: float
    under_held_note: float
    tops_a_chord: float
    tops_its_octave: float
    over_held_note: float


# As printed by `python -m bench.collection.fit_two_hands`.
NOTE_WEIGHTS = NoteTraits(
    any_note=1.79,
    below_near_peak=0.49,
    below_phrase_peak=0.66,
    far_below_phrase_peak=-2.09,
    above_bass=-0.32,
    above_phrase_floor=-1.36,
    above_part=3.01,
    louder_than_phrase_peak=4.42,
    louder_than_part=5.00,
    longer_than_phrase_peak=-0.18,
    among_lower_voices=-0.47,
    under_held_neighbour=-2.10,
    under_held_note=-4.35,
    tops_a_chord=-0.17,
    tops_its_octave=0.54,
    over_held_note=0.32,
)
LEAP_WEIGHTS = (-0.61, 0.0, -0.62, -0.88, -1.86, -4.21)

_TRAIT_COUNT = len(NoteTraits._fields)
_NOTE_WEIGHTS, _LEAP_WEIGHTS = np.array(NOTE_WEIGHTS, float), np.array(LEAP_WEIGHTS, float)


def tune_of_two_hands(part: Part) -> Part:
    tops = chord_tops(part)
    gains = note_traits(part, tops) @ _NOTE_WEIGHTS
    return part[tops[best_path(part.semitones[tops], gains, _LEAP_WEIGHTS)]]


def note_traits(part: Part, tops: Longs) -> Doubles:
    """Of shape (tops, NoteTraits)."""
    log_loudness = np.log(part.loudness + 0.01)
    log_seconds = np.log(part.end_seconds - part.onset_seconds + 0.01)
    pitch, loudness = part.semitones - part.semitones.mean(), log_loudness - log_loudness.mean()
    return _note_traits(pitch, loudness, log_seconds, part.onset_seconds, part.end_seconds, tops)


@kernel
def _note_traits(
    pitch: Doubles, loudness: Doubles, length: Doubles, onsets: Doubles, ends: Doubles, tops: Longs
) -> Doubles:
    traits = np.zeros((len(tops), _TRAIT_COUNT))
    is_top = np.zeros(len(pitch), np.bool_)
    for note in tops:
        is_top[note] = True
    for place in range(len(tops)):
        note = peak = tops[place]
        near_peak = floor = own = pitch[note]
        for other_place in range(max(place - _NOTES_IN_REACH, 0), min(place + _NOTES_IN_REACH + 1, len(tops))):
            other = tops[other_place]
            apart = max(onsets[other] - onsets[note], onsets[note] - ends[other])
            if apart <= _PHRASE_SECONDS:
                floor = min(floor, pitch[other])
                peak = other if pitch[other] > pitch[peak] else peak
                near_peak = max(near_peak, pitch[other]) if apart <= _NEAR_SECONDS else near_peak
        under_neighbour = under_note = in_chord = in_octaves = over_note = 0.0
        for other in range(max(note - _NOTES_IN_REACH // 2, 0), min(note + 5, len(pitch))):
            above = pitch[other] - own
            if other != note and abs(onsets[other] - onsets[note]) < 2 * CHORD_SECONDS:
                in_chord = 1.0
                in_octaves = max(in_octaves, 1.0 * (abs(above + 12) < 0.5))
            elif other < note and ends[other] > onsets[note]:
                share = min((ends[other] - onsets[note]) / (ends[note] - onsets[note] + 1e-3), 1.0)
                if above > _STEP_SEMITONES:
                    under_note = max(under_note, share)
                elif above > 0:
                    under_neighbour = max(under_neighbour, share)
                else:
                    over_note = max(over_note, share)
        depth = (pitch[peak] - own) / 12
        bass = own
        lower_voices = 0  # notes nearby that lie under a chord's top, yet are as high as this one
        for other in range(max(note - _NOTES_IN_REACH, 0), min(note + _NOTES_IN_REACH + 1, len(pitch))):
            bass = min(bass, pitch[other])
            lower_voices += not is_top[other] and pitch[other] >= own
        traits[place] = NoteTraits(
            any_note=1.0,
            below_near_peak=min((near_peak - own) / 12, 1.0),
            below_phrase_peak=min(depth, 1.0),
            far_below_phrase_peak=min(max(depth - 0.75, 0.0), 1.0),
            above_bass=min((own - bass) / 12, 1.5),
            above_phrase_floor=min((own - floor) / 12, 1.0),
            above_part=min(max(own / 12, -1.0), 1.0),
            louder_than_phrase_peak=min(max(loudness[note] - loudness[peak], -0.7), 0.1),
            louder_than_part=min(max(loudness[note], -0.5), 0.5),
            longer_than_phrase_peak=min(max(length[note] - length[peak], -1.0), 1.0),
            among_lower_voices=min(lower_voices / _NOTES_IN_REACH * 4, 1.0),
            under_held_neighbour=under_neighbour,
            under_held_note=under_note,
            tops_a_chord=in_chord,
            tops_its_octave=in_octaves,
            over_held_note=over_note,
        )
    return traits


@kernel
def best_path(semitones: Doubles, gains: Doubles, leap_weights: Doubles) -> Longs:
    """The notes of the path that scores most, which has at least one. A long skip is weighed as the widest leap."""
    scores, previous = np.empty(len(gains)), np.empty(len(gains), np.int64)
    best = best_out_of_reach = -1
    for note in range(len(gains)):
        score, previous[note] = 0.0, -1
        left = note - _NOTES_IN_REACH - 1
        if left >= 0:
            if best_out_of_reach < 0 or scores[left] > scores[best_out_of_reach]:
                best_out_of_reach = left
            score, previous[note] = scores[best_out_of_reach] + leap_weights[-1], best_out_of_reach
        for earlier in range(max(note - _NOTES_IN_REACH, 0), note):
            leap = min(int(abs(semitones[note] - semitones[earlier]) + 0.5), len(LEAP_CLASSES) - 1)
            through = scores[earlier] + leap_weights[LEAP_CLASSES[leap]]
            if through > score:
                score, previous[note] = through, earlier
        scores[note] = score + gains[note]
        if best < 0 or scores[note] > scores[best]:
            best = note
    path, start = np.empty(len(gains), np.int64), len(gains)
    while best >= 0:
        start -= 1
        path[start], best = best, previous[best]
    return path[start:]
