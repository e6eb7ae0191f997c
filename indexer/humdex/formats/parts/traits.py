"""What the music itself says about whether a part is the tune."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from humdex.formats.midi.file import Part
from humdex.formats.parts.figures import SHORT, figures
from humdex.music.arrays import Floats
from humdex.music.jit import kernel
from humdex.music.melody import Melody

_LONGEST_STEP_SECONDS = 2.0  # a longer wait for the next note is a rest, and not playing time
_SUNG_NOTE_SECONDS = 0.45
_BREATH_SECONDS = 0.25
_CONVENTIONAL_MELODY_CHANNEL = 3
# General MIDI programs.
GUITARS, BASSES, _WINDS = range(24, 32), range(32, 40), range(56, 80)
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
    single_line=3.52,
    pitch=0.75,
    below_voice_range=-2.16,
    below_highest_part=-0.33,
    pace_off_singing=-1.02,
    playing_time=2.38,
    stepwise=1.71,
    repeated_notes=-0.34,
    wide_leaps=-0.80,
    pitch_variety=1.51,
    rhythm_variety=0.27,
    figure_variety=0.81,
    breaths=-0.45,
    legato=0.28,
    loudness=2.85,
    doubled=-0.26,
    waits_for_intro=1.47,
    first_part=2.13,
    conventional_channel=1.23,
    wind=0.38,
    guitar=0.73,
    bass=-0.99,
    ensemble_or_pad=-0.15,
)


def is_unpitched(part: Part) -> bool:
    """Whether the instrument is a drum or a sound effect on an ordinary channel."""
    return part.program in _PERCUSSION_AND_EFFECTS


def traits_of(parts: Sequence[Part], lines: Sequence[Melody]) -> list[Traits]:
    """The traits of each of a file's parts, given their top voices, which need two notes or more."""
    start = min(part.onset_seconds[0] for part in parts)
    length_seconds = max(max(part.onset_seconds[-1] for part in parts) - start, 1.0)
    pitches = [float(line.semitones.sum()) / len(line) for line in lines]
    most_notes = max(map(len, lines))
    highest = max(pitch for pitch, line in zip(pitches, lines, strict=True) if len(line) >= most_notes / 8)
    loudness = [float(part.loudness.sum()) / len(part) + 0.05 for part in parts]
    loudest = max(loudness)
    own_figures = [set(figures(line.semitones, SHORT).tolist()) for line in lines]
    heard: set[int] = set()
    shared: set[int] = set()
    for own in own_figures:
        shared |= heard & own
        heard |= own

    traits = []
    for number, (part, line, pitch, own) in enumerate(zip(parts, lines, pitches, own_figures, strict=True)):
        motion = _motion(line.semitones, line.onset_seconds, line.duration_seconds)
        traits.append(
            Traits(
                single_line=len(line) / len(part),
                pitch=(min(pitch, 84) - 66) / 12,
                below_voice_range=min(max(58 - pitch, 0) / 12, 1),
                below_highest_part=min(max(highest - pitch, 0) / 4, 1),
                pace_off_singing=abs(log(motion.playing_seconds / (len(line) - 1) / _SUNG_NOTE_SECONDS)),
                playing_time=log(min(motion.playing_seconds / length_seconds, 0.7) + 0.02),
                stepwise=motion.steps,
                repeated_notes=motion.repeats,
                wide_leaps=motion.wide_leaps,
                pitch_variety=min(motion.pitch_entropy, 2.3),
                rhythm_variety=motion.rhythm_entropy,
                figure_variety=log(min(len(own), 150) + 1) / 3,
                breaths=min(motion.breaths, 0.1) * 10,
                legato=motion.legato,
                loudness=loudness[number] / loudest,
                doubled=len(own & shared) / (len(own) + 5),
                waits_for_intro=2 < part.onset_seconds[0] - start < 0.25 * length_seconds,
                first_part=number == 0,
                conventional_channel=part.channel == _CONVENTIONAL_MELODY_CHANNEL,
                wind=part.program in _WINDS,
                guitar=part.program in GUITARS,
                bass=part.program in BASSES,
                ensemble_or_pad=part.program in _ENSEMBLES_AND_PADS,
            )
        )
    return traits


class _Motion(NamedTuple):
    """How a line goes from note to note. Entropies are in nats, and the rest after the first are shares."""

    playing_seconds: float
    steps: float
    repeats: float
    wide_leaps: float
    breaths: float
    legato: float
    pitch_entropy: float
    rhythm_entropy: float


@kernel
def _motion(semitones: Floats, onset_seconds: Floats, duration_seconds: Floats) -> _Motion:
    each = 1 / (len(semitones) - 1)
    playing_seconds = steps = repeats = wide_leaps = breaths = legato = pitch_entropy = rhythm_entropy = 0.0
    key_shares, length_shares = np.zeros(128), np.zeros(128)  # lengths in classes half an octave wide
    for note in range(len(semitones)):
        key_shares[int(semitones[note] + 0.5)] += 1 / len(semitones)
    for note in range(len(semitones) - 1):
        leap = abs(semitones[note + 1] - semitones[note])
        spacing = min(max(onset_seconds[note + 1] - onset_seconds[note], 0.01), _LONGEST_STEP_SECONDS)
        sounding = min(duration_seconds[note], spacing)
        playing_seconds += spacing
        steps += each * (0.5 < leap < 2.5)
        repeats += each * (leap < 0.5)
        wide_leaps += each * (leap > 5.5)
        breaths += each * (spacing - sounding > _BREATH_SECONDS)
        legato += each * sounding / spacing
        length_shares[int(2 * np.log2(spacing / 0.01) + 0.5)] += each
    for place in range(128):
        pitch_entropy -= key_shares[place] * log(key_shares[place]) if key_shares[place] else 0.0
        rhythm_entropy -= length_shares[place] * log(length_shares[place]) if length_shares[place] else 0.0
    return _Motion(playing_seconds, steps, repeats, wide_leaps, breaths, legato, pitch_entropy, rhythm_entropy)
