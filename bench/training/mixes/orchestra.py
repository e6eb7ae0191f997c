"""An excerpt of an arrangement, divided into its tune and the rest, and played from a sound font."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tinysoundfont
from scipy.signal import resample_poly

from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import TOGETHER, MidiFile, Part, read_midi
from humdex.formats.parts.melody_choice import choose
from humdex.music.arrays import Doubles, Floats, Longs
from humdex.music.melody import Melody

_LEAST_CHANCE = 0.7  # that the chosen part is the tune
_RUN_UP_SECONDS = 0.5  # played before an excerpt, so that it starts in mid-sound
_OVERSAMPLING = 2  # the synthesiser has no filter against aliasing
_STEP_SECONDS = 0.005


class Arrangement(NamedTuple):
    tune: Melody
    lead: Part  # the part that holds the tune, with any chords under it
    backing: list[Part]
    rivals: Sequence[Part] = ()  # the other parts, which double the tune or might be taken for it


class Player(NamedTuple):
    part: Part
    gain_db: float = 0.0
    vibrato_semitones: float = 0.0


def sounding_at(tune: Melody, seconds: Doubles) -> Longs:
    """The note of the tune that sounds at each of these times, or -1."""
    note = np.searchsorted(tune.onset_seconds, seconds, side="right") - 1
    return np.where((note >= 0) & (seconds < (tune.onset_seconds + tune.duration_seconds)[note] + 0.1), note, -1)


def arrangement_of(midi: MidiFile) -> Arrangement | None:
    """None if it is not clear which part is the tune."""
    best, *others = choose(midi)
    if best.chance < _LEAST_CHANCE or not 52 < np.median(best.line.semitones) < 92:
        return None
    tunes = [best, *(other for other in others if other.melody and other.reason != "a riff")]
    labels = {label for each in tunes for label in each.part.label.split(TOGETHER)}

    def shadows(part: Part) -> bool:
        note = sounding_at(best.line, part.onset_seconds + 0.06)
        is_same = (note >= 0) & ((part.semitones - best.line.semitones[note]) % 12 == 0)
        return not part.is_drums and bool(
            np.mean(is_same & (best.line.onset_seconds[note] > part.onset_seconds - 0.06)) > 0.45
        )

    backing = [part for part in midi.parts if part.label not in labels and not shadows(part)]
    others_labels = {part.label for part in backing} | set(best.part.label.split(TOGETHER))
    rivals = [part for part in midi.parts if part.label not in others_labels]
    return Arrangement(best.line, best.part, backing, rivals) if backing else None


def arrangements_in(rng: np.random.Generator, folder: Path) -> Iterator[Arrangement]:
    """In random order, and without end."""
    paths = sorted(folder.rglob("*.mid"))
    while True:
        for number in rng.permutation(len(paths)):
            with suppress(UnusableFile):
                if arrangement := arrangement_of(read_midi(paths[number].read_bytes())):
                    yield arrangement


def excerpt_of(whole: Arrangement, start_seconds: float, seconds: float, stretch: float) -> Arrangement:
    def moved(part: Part) -> Part:
        onsets, ends = ((times - start_seconds) * stretch for times in (part.onset_seconds, part.end_seconds))
        return replace(part, onset_seconds=onsets, end_seconds=ends)[(ends > -_RUN_UP_SECONDS) & (onsets < seconds)]

    onsets, lengths = (whole.tune.onset_seconds - start_seconds) * stretch, whole.tune.duration_seconds * stretch
    tune = replace(whole.tune, onset_seconds=onsets, duration_seconds=lengths)
    backing, rivals = ([part for part in map(moved, parts) if len(part)] for parts in (whole.backing, whole.rivals))
    return Arrangement(tune[(onsets + lengths > 0.05) & (onsets < seconds - 0.1)], moved(whole.lead), backing, rivals)


class Orchestra:
    def __init__(self, sound_font: Path) -> None:
        self._synth = tinysoundfont.Synth(samplerate=_OVERSAMPLING * SAMPLE_RATE_HZ)
        self._font = self._synth.sfload(str(sound_font), max_voices=48)

    def play(self, players: Sequence[Player], seconds: float, tuning_semitones: float) -> Floats:
        synth, events = self._synth, []
        synth.sounds_off()
        synth.generate_simple(2000)
        for channel, (part, gain_db, vibrato) in enumerate(players[:16]):
            synth.program_select(channel, self._font, 0, 0 if part.is_drums else part.program, part.is_drums)
            synth.control_change(channel, 7, int(min(100 * 10 ** (gain_db / 60), 127)))
            synth.set_tuning(channel, tuning_semitones)
            synth.pitchbend(channel, 8192)
            keys, velocities = np.rint(part.semitones).astype(int).clip(0, 127), (127 * part.loudness**0.8).clip(1, 127)
            releases = np.maximum(part.end_seconds + part.pedal_seconds.clip(max=2) - 0.01, part.onset_seconds + 0.02)
            for key, velocity, onset, end in zip(keys.tolist(), velocities, part.onset_seconds, releases, strict=True):
                events += [(onset, synth.noteon, (channel, key, int(velocity))), (end, synth.noteoff, (channel, key))]
            if vibrato:
                times = np.arange(0, seconds, 0.025)
                age = times - np.append(part.onset_seconds, 0)[np.searchsorted(part.onset_seconds, times) - 1]
                bends = 8192 + 4096 * vibrato * np.sin(2 * np.pi * (5 + channel / 8) * times) * (4 * age - 0.5).clip(
                    0, 1
                )
                events += [
                    (time, synth.pitchbend, (channel, int(bend))) for time, bend in zip(times, bends, strict=True)
                ]
        rate, done = _OVERSAMPLING * SAMPLE_RATE_HZ, 0
        stereo = np.zeros((round((_RUN_UP_SECONDS + seconds) * rate), 2), np.float32)
        for time, act, arguments in [*sorted(events, key=lambda event: event[0]), (seconds + 1, synth.sounds_off, ())]:
            due = min(round((time + _RUN_UP_SECONDS) / _STEP_SECONDS) * round(_STEP_SECONDS * rate), len(stereo))
            if due > done:
                synth.generate_simple(due - done, stereo[done:due].data.cast("B"))
                done = due
            act(*arguments)
        mono = (stereo[:, 0] + stereo[:, 1])[round(_RUN_UP_SECONDS * rate) :]
        return np.asarray(resample_poly(mono, 1, _OVERSAMPLING), np.float32)
