"""The one key and the one pace that fit all of an aligned passage, and how far the hum strays from them."""

from typing import NamedTuple

import numpy as np

from humdex.music.arrays import Doubles, Floats
from humdex.music.jit import kernel
from humdex.search.methods.align.aligner import Paths
from humdex.search.methods.align.contour import FRAMES_PER_SECOND
from humdex.search.methods.align.segments import Segments
from humdex.search.methods.align.sung_notes import SungNotes, seconds_between

_GOOD_SEMITONES, _GOOD_SECONDS = 0.2, 0.02  # what even a good singer is off by
_WORST_SEMITONES = 3.0  # a note that is further off is simply wrong
_NARROWEST, _WIDEST = 0.4, 1.3  # the size at which anyone sings intervals


class Wholes(NamedTuple):
    """A value for each passage. The last three are logarithms of an error over that of a good singer."""

    key_shift: Doubles
    stretch: Doubles  # hummed seconds to one of the song's
    hummed_bpm: Doubles
    off_the_beat: Doubles
    out_of_tune: Doubles  # with all intervals scaled alike
    off_one_note: Doubles  # how far out of tune the hum would be, if the passage held a single pitch


@kernel
def _line(x: Doubles, y: Doubles, weights: Doubles) -> tuple[float, float, float]:
    """The slope of the line that fits best, and the means of x and y, which it goes through."""
    mass = mean_x = mean_y = variance = covariance = 0.0
    for i in range(len(weights)):
        mass, mean_x, mean_y = mass + weights[i], mean_x + weights[i] * x[i], mean_y + weights[i] * y[i]
    mean_x, mean_y = mean_x / mass, mean_y / mass
    for i in range(len(weights)):
        variance += weights[i] * (x[i] - mean_x) ** 2
        covariance += weights[i] * (x[i] - mean_x) * y[i]
    return covariance / (variance + 1e-4 * mass), mean_x, mean_y


@kernel
def _tuning(written: Doubles, sung: Doubles, weights: Doubles, scale: float) -> tuple[float, float]:
    """The key of `sung` over `written` times `scale`, which a few wrong notes do not move, and how far off it is."""
    _, mean_written, mean_sung = _line(written, sung, weights)
    key = trusted = error = mass = 0.0
    for i in range(len(weights)):
        trust = weights[i] / (1 + (sung[i] - mean_sung - scale * (written[i] - mean_written)) ** 2)
        key, trusted = key + trust * (sung[i] - scale * written[i]), trusted + trust
    key /= trusted
    for i in range(len(weights)):
        error += weights[i] * min(abs(sung[i] - scale * written[i] - key), _WORST_SEMITONES)
        mass += weights[i]
    return key, np.log(1 + error / mass / _GOOD_SEMITONES)


@kernel
def wholes_of(
    hum: Segments, clip_seconds: Floats, paths: Paths, songs: SungNotes, onset_seconds: Floats, onset_beats: Floats
) -> Wholes:
    """Every path must sing a note. `clip_seconds` is the contour's, and the onsets are those of all songs' notes."""
    table, notes = np.empty((6, len(paths.note))), np.empty((9, len(hum.onset)))
    wholes = Wholes(table[0], table[1], table[2], table[3], table[4], table[5])
    sung, written, weights, evenly = notes[0], notes[1], notes[2], notes[3]
    heard_seconds, file_seconds, file_beats = notes[4], notes[5], notes[6]
    contour_seconds, sung_seconds = notes[7], notes[8]  # both with long gaps shortened
    for p in range(len(paths.note)):
        count, first = 0, -1
        for cut in range(len(hum.onset)):
            note, segment = paths.note[p, cut], (cut, paths.end_cut[p, cut] - cut - 1)
            if note >= 0:
                first = first if count else note
                sung[count], written[count] = hum.semitones[segment], songs.semitones[note]
                weights[count], evenly[count] = hum.weight[segment] + 1e-9, 1
                heard_seconds[count] = clip_seconds[hum.cut_frames[cut]]
                file_seconds[count], file_beats[count] = onset_seconds[note], onset_beats[note]
                contour_seconds[count] = hum.cut_frames[cut] / FRAMES_PER_SECOND
                sung_seconds[count] = seconds_between(songs, first, note)
                count += 1

        scale = min(max(_line(written, sung, weights[:count])[0], _NARROWEST), _WIDEST)
        wholes.key_shift[p] = _tuning(written, sung, weights[:count], 1.0)[0]
        wholes.out_of_tune[p] = _tuning(written, sung, weights[:count], scale)[1]
        wholes.off_one_note[p] = _tuning(written, sung, weights[:count], 0.0)[1]
        wholes.stretch[p] = min(max(_line(sung_seconds, contour_seconds, evenly[:count])[0], 0.1), 10.0)
        wholes.hummed_bpm[p] = 60 * _line(heard_seconds, file_beats, evenly[:count])[0]
        pace, file_middle, heard_middle = _line(file_seconds, heard_seconds, evenly[:count])
        late = 0.0
        for i in range(count):
            late += abs(heard_seconds[i] - heard_middle - pace * (file_seconds[i] - file_middle))
        wholes.off_the_beat[p] = np.log(1 + late / count / _GOOD_SECONDS)
    return wholes
