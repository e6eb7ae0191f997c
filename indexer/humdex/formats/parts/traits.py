"""What the music itself says about whether a part is the tune."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from humdex.formats.midi.file import Part
from humdex.music.arrays import Doubles, Floats
from humdex.music.melody import Melody

_FIGURE_INTERVALS = 5
_LONGEST_STEP_SECONDS = 2.0
_CONVENTIONAL_MELODY_CHANNEL = 3
# General MIDI programs.
_GUITARS, _BASSES, _WINDS = range(24, 32), range(32, 40), range(56, 80)
_ENSEMBLES_AND_PADS = {*range(44, 52), 55, *range(88, 104)}
_PERCUSSION_AND_EFFECTS = {47, *range(115, 128)}


class Traits(NamedTuple):
    """Each is scaled to about 0..1 or -1..1. Shares are of the notes of the top voice."""

    single_line: float
    pitch: float
    below_voice_range: float
    below_highest_part: float
    pace_off_singing: float
    playing_time: float
    stepwise: float
    repeated_notes: float
    wide_leaps: float
    pitch_variety: float
    rhythm_variety: float
    figure_variety: float
    breaths: float
    legato: float
    loudness: float
    doubled: float
    waits_for_intro: float
    first_part: float
    conventional_channel: float
    wind: float
    guitar: float
    bass: float
    ensemble_or_pad: float


# Log odds for each unit of a trait, as printed by `python -m bench.collection.melody_choice fit`.
WEIGHTS = Traits(
    single_line=3.49,
    pitch=0.66,
    below_voice_range=-2.38,
    below_highest_part=-0.41,
    pace_off_singing=-1.03,
    playing_time=2.45,
    stepwise=1.78,
    repeated_notes=-0.10,
    wide_leaps=-1.62,
    pitch_variety=1.67,
    rhythm_variety=0.38,
    figure_variety=0.52,
    breaths=-0.06,
    legato=1.09,
    loudness=2.71,
    doubled=0.07,
    waits_for_intro=1.46,
    first_part=2.13,
    conventional_channel=1.24,
    wind=0.37,
    guitar=0.70,
    bass=-1.13,
    ensemble_or_pad=-0.11,
)


def figures(line: Melody) -> list[int]:
    """A number for each run of a few intervals, the same in any key, octave or timing."""
    intervals = np.rint(np.diff(line.semitones)).astype(np.int64) % 12
    if len(intervals) < _FIGURE_INTERVALS:
        return []
    return np.convolve(intervals, 12 ** np.arange(_FIGURE_INTERVALS), "valid").tolist()


def is_unpitched(part: Part) -> bool:
    """Whether the instrument is a drum or a sound effect on an ordinary channel."""
    return part.program in _PERCUSSION_AND_EFFECTS


def traits_of(parts: Sequence[Part], lines: Sequence[Melody]) -> list[Traits]:
    """The traits of each of a file's parts, given their top voices, which need two notes or more."""
    start = min(part.onset_seconds[0] for part in parts)
    length_seconds = max(max(part.onset_seconds[-1] for part in parts) - start, 1.0)
    pitches = [float(line.semitones.mean()) for line in lines]
    most_notes = max(map(len, lines))
    highest = max(pitch for pitch, line in zip(pitches, lines, strict=True) if len(line) >= most_notes / 8)
    loudness = [float(part.loudness.mean()) + 0.05 for part in parts]
    loudest = max(loudness)
    own_figures = [set(figures(line)) for line in lines]
    parts_with_figure = Counter(figure for own in own_figures for figure in own)

    traits = []
    for number, (part, line, pitch, own) in enumerate(zip(parts, lines, pitches, own_figures, strict=True)):
        leaps = np.abs(np.diff(line.semitones))
        steps = np.diff(line.onset_seconds).clip(0.01, _LONGEST_STEP_SECONDS)
        sounding = np.minimum(line.duration_seconds[:-1], steps)
        playing_seconds, count = float(steps.sum()), len(steps)
        traits.append(
            Traits(
                single_line=len(line) / len(part),
                pitch=(min(pitch, 84) - 66) / 12,
                below_voice_range=min(max(58 - pitch, 0) / 12, 1),
                below_highest_part=min(max(highest - pitch, 0) / 4, 1),
                pace_off_singing=abs(np.log(playing_seconds / count / 0.45)),
                playing_time=np.log(min(playing_seconds / length_seconds, 0.7) + 0.02),
                stepwise=np.count_nonzero((leaps > 0.5) & (leaps < 2.5)) / count,
                repeated_notes=np.count_nonzero(leaps < 0.5) / count,
                wide_leaps=np.count_nonzero(leaps > 5.5) / count,
                pitch_variety=min(_entropy(line.semitones), 2.3),
                rhythm_variety=_entropy(2 * np.log2(steps / 0.01)),
                figure_variety=np.log(min(len(own), 150) + 1) / 3,
                breaths=min(np.count_nonzero(steps - sounding > 0.25) / count, 0.1) * 10,
                legato=float((sounding / steps).mean()),
                loudness=loudness[number] / loudest,
                doubled=sum(parts_with_figure[figure] > 1 for figure in own) / (len(own) + 5),
                waits_for_intro=2 < part.onset_seconds[0] - start < 0.25 * length_seconds,
                first_part=number == 0,
                conventional_channel=part.channel == _CONVENTIONAL_MELODY_CHANNEL,
                wind=part.program in _WINDS,
                guitar=part.program in _GUITARS,
                bass=part.program in _BASSES,
                ensemble_or_pad=part.program in _ENSEMBLES_AND_PADS,
            )
        )
    return traits


def _entropy(values: Doubles | Floats) -> float:
    """In nats, of values that are not negative, rounded to whole numbers."""
    counts = np.bincount((values + 0.5).astype(np.intp))
    shares = counts[counts > 0] / len(values)
    return float(-shares @ np.log(shares))
