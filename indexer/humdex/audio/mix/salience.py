"""The few pitches that might be the tune in each frame of a mix, with the chance of each."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from humdex.audio.candidates import CANDIDATES
from humdex.audio.mix.melody_network import FRAME_STRIDE, FRAMES_PER_SECOND, LOWEST_SEMITONES, STEPS, hear
from humdex.audio.mix.spectrogram import BINS_PER_SEMITONE, HOP_SAMPLES, spectrogram_of
from humdex.music.arrays import Floats
from humdex.music.jit import kernel

FRAME_SAMPLES = FRAME_STRIDE * HOP_SAMPLES
# Audio is heard a stretch at a time, with a margin on each side. Longer stretches waste less, and need more memory.
_STRETCH_FRAMES, _MARGIN_FRAMES = 40 * FRAMES_PER_SECOND, 2 * FRAMES_PER_SECOND


class Salience(NamedTuple):
    """Each has a row for each frame. The first three have CANDIDATES columns, the likeliest first."""

    semitones: Floats
    chance: Floats
    onset: Floats  # the chance that a note starts, if this is the tune
    rest: Floats  # the chance of no tune
    spoken: Floats  # the chance of speech
    contour_semitones: Floats  # the likeliest pitch that sounds, which glides between the notes
    contour_chance: Floats


@kernel
def peaks_of(chances: Floats, onsets: Floats, count: int) -> Floats:
    """(3, frames, count): the pitch, chance and onset of the likeliest semitone, then of the likeliest other..."""
    peaks, left = np.zeros((3, len(chances), count), np.float32), np.zeros(STEPS + 4, np.float32)
    for frame in range(len(chances)):
        left[2:-2] = chances[frame, :STEPS]
        for place in range(count):
            best, most = 2, np.float32(1e-12)
            for step in range(2, STEPS + 2):
                chance = left[step - 1] + left[step] + left[step + 1]
                if chance > most:
                    best, most = step, chance
            centre = best - 2 + (left[best + 1] - left[best - 1]) / most
            peaks[0, frame, place], peaks[1, frame, place] = LOWEST_SEMITONES + centre / BINS_PER_SEMITONE, most
            peaks[2, frame, place] = onsets[frame, (best - 2) // BINS_PER_SEMITONE]
            left[best - 1 : best + 2] = 0
    return peaks


def salience_of(pieces: Iterable[Floats]) -> Salience:
    """`pieces` are mono audio at the tracker's SAMPLE_RATE_HZ. How it is cut makes no difference."""
    parts = []
    for samples, own in _stretches(pieces):
        heard = hear(spectrogram_of(samples))
        notes, contour = peaks_of(heard.note, heard.onset, CANDIDATES), peaks_of(heard.contour, heard.onset, 1)
        columns = (*notes, heard.note[:, -1], heard.spoken, *contour[:2, :, 0])
        parts.append([column[own].copy() for column in columns])
    return Salience._make(map(np.concatenate, zip(*parts, strict=True)))


def fullest_stretch(values: Floats, frames: int) -> int:
    """The first of so many frames in a row whose values add up to the most."""
    sums = np.append(0, np.cumsum(values, dtype=np.float64))
    return int((sums[frames:] - sums[:-frames]).argmax()) if len(values) > frames else 0


def _stretches(pieces: Iterable[Floats]) -> Iterator[tuple[Floats, slice]]:
    """At least one, each with those of its frames that are not margin."""
    waiting, count, first = [np.zeros(0, np.float32)], 0, 0
    for piece in pieces:
        waiting.append(piece)
        count += len(piece)
        while count >= (needed := (first + _STRETCH_FRAMES + _MARGIN_FRAMES) * FRAME_SAMPLES):
            samples = np.concatenate(waiting) if len(waiting) > 1 else waiting[0]
            yield samples[:needed], slice(first, first + _STRETCH_FRAMES)
            waiting = [samples[needed - 2 * _MARGIN_FRAMES * FRAME_SAMPLES :]]
            count, first = len(waiting[0]), _MARGIN_FRAMES
    yield np.concatenate([*waiting, np.zeros(FRAME_SAMPLES, np.float32)]), slice(first, None)
