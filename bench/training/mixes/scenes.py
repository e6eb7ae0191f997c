"""Whole mixes with their labels: a singer or a lead over a band, one keyboard, or speech."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bench.training import band, sound
from bench.training.mixes import studio
from bench.training.mixes.orchestra import Arrangement, Orchestra, Player
from bench.training.mixes.speech import HOP_SAMPLES, Speech
from bench.training.mixes.vocalist import Notes, Take, sung, words_for
from bench.training.singer import FRAMES_PER_SECOND
from humdex.formats.midi.file import Part
from humdex.music.arrays import Floats
from humdex.music.melody import Melody

# The columns of the labels. The pitches are 0 where there is no tune, and the rest are 0 or 1.
NOTE, CONTOUR, ONSET, SUNG, SPOKEN = range(5)
LABELS = 5

# General MIDI programs.
_LEADS = (
    0, 0, 0, 1, 4, 6, 8, 9, 10, 11, 12, 13, 16, 19, 21, 22, 24, 25, 26, 27, 29, 30, 40, 41, 42, 46, 48, 52, 53, 54,
    56, 57, 60, 61, 64, 65, 66, 68, 71, 72, 73, 74, 75, 78, 79, 80, 81, 105, 107, 110,
)  # fmt: skip
_KEYBOARDS = (0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 3, 1, 2, 4, 6, 10, 16, 19, 21, 24, 25, 46, 48, 79, 80)
_CHORD_PLAYERS = (0, 4, 16, 18, 24, 25, 25, 27, 28, 29, 30, 30, 48, 49, 50, 61, 81, 88, 89, 90)
_VOICES = range(52, 55)


class Scene(NamedTuple):
    samples: Floats
    labels: Floats  # (frames, LABELS)


def _notes_of(rng: np.random.Generator, tune: Melody, looseness_frames: float, bridged_frames: int) -> Notes:
    """A note is held through a rest of up to `bridged_frames`."""
    onsets = np.rint(tune.onset_seconds * FRAMES_PER_SECOND + rng.normal(0, looseness_frames, len(tune))).astype(int)
    onsets = np.maximum.accumulate(onsets.clip(0))
    kept = np.diff(onsets, append=onsets[-1] + 99) > 2
    onsets, lengths = onsets[kept], np.rint(tune.duration_seconds[kept] * FRAMES_PER_SECOND).astype(int).clip(6)
    spacing = np.diff(onsets, append=onsets[-1] + 999)
    ends = onsets + np.where(spacing - lengths <= bridged_frames, spacing, lengths)
    return Notes(np.rint(tune.semitones[kept]).astype(np.float64), onsets, ends)


def _labels(notes: Notes, frames: int, tuning: float, take: Take | None = None) -> Floats:
    labels = np.zeros((frames, LABELS), np.float32)
    for semitones, onset, end in zip(*notes, strict=True):
        labels[onset:end, NOTE] = semitones + tuning
    labels[notes.onsets[(notes.onsets > 0) & (notes.onsets < frames)], ONSET] = 1
    labels[:, CONTOUR] = labels[:, NOTE] if take is None else take.semitones * (labels[:, NOTE] > 0)
    labels[:, SUNG] = take is not None
    return labels


class Production:
    """One excerpt, whose backing is played once and mixed in several ways."""

    def __init__(
        self,
        rng: np.random.Generator,
        excerpt: Arrangement,
        frames: int,
        orchestra: Orchestra,
        voices: Sequence[Speech],
    ) -> None:
        self._rng, self._excerpt, self._frames, self._orchestra, self._voices = rng, excerpt, frames, orchestra, voices
        self._tuning = rng.uniform(-0.17, 0.17)
        players = [self._player(part) for part in excerpt.backing]
        stem_of = [
            0 if each.part.is_drums else 1 if np.median(each.part.semitones) < 48 else rng.integers(2, 4)
            for each in players
        ]
        self._stems = [
            self._played([p for p, own in zip(players, stem_of, strict=True) if own == stem]) for stem in range(4)
        ]

    def scenes(self) -> Iterator[Scene]:
        rng = self._rng
        yield self.sung()
        yield self.sung()
        yield self._tuneless() if rng.random() < 0.1 else self._keyboard()
        yield self._as_arranged()
        if rng.random() < 0.7:
            yield self._played_by_a_lead()

    def _player(self, part: Part) -> Player:
        rng = self._rng
        if not part.is_drums and np.median(part.semitones) > 48 and (rng.random() < 0.2 or part.program > 111):
            part = replace(part, program=int(rng.choice(_CHORD_PLAYERS)))
        wavers = not part.is_drums and part.program > 23 and rng.random() < 0.12
        return Player(part, rng.normal(-2, 3) - 6 * (part.program in _VOICES), wavers * rng.uniform(0.1, 0.4))

    def _played(self, players: Sequence[Player]) -> Floats:
        if not players:
            return np.zeros(self._frames * HOP_SAMPLES, np.float32)
        return self._orchestra.play(players, self._frames / FRAMES_PER_SECOND, self._tuning)

    def _synthesised(self, players: Sequence[Player]) -> Floats:
        """In plain tones, as a toy or a program would play them."""
        played, timbre = np.zeros(self._frames * HOP_SAMPLES, np.float32), self._rng.integers(2**32)
        for part, *_ in players:
            onsets = part.onset_seconds.clip(0)
            notes = zip(
                part.semitones + self._tuning, onsets, (part.end_seconds - onsets).clip(0.06) - 0.04, strict=True
            )
            played += band.synthesised(np.random.default_rng(timbre), list(notes), len(played)) * self._rng.uniform(
                0.5, 1
            )
        return played

    def _band(self) -> Floats:
        rng, (drums, bass, first, second) = self._rng, self._stems
        if rng.random() < 0.3:
            first = studio.chorused(rng, first)
        if rng.random() < 0.25 and second.any():
            second = studio.distorted(second, rng.uniform(1, 8)) * np.float32(
                rng.uniform(1, 2.5) * (first + second).std()
            )
        gains = 10 ** (rng.normal([-1, -1, 1, 1], 4) / 20) * (rng.random(4) > [0.15, 0.15, 0.05, 0.1])
        together = gains.astype(np.float32) @ np.array([drums, bass, first, second])
        return studio.produced(rng, together, rng.choice([30, 30, 60, 150]), rng.uniform(0, 20))

    def _mastered(self, tune: Floats, backing: Floats, tune_db: float) -> Floats:
        rng = self._rng
        mix = studio.at_level(tune, tune_db) + studio.at_level(backing, 0)
        if rng.random() < 0.4:
            mix = studio.compressed(rng, mix)
        if rng.random() < 0.15:
            mix = studio.distorted(mix, rng.uniform(0.2, 0.8))
        if rng.random() < 0.15:  # heard through a loudspeaker
            mix = studio.produced(rng, mix, rng.uniform(100, 350), rng.uniform(0, 10))
        hiss = np.float32(mix.std() * 10 ** (-rng.uniform(18, 70) / 20)) * rng.standard_normal(len(mix), np.float32)
        return np.asarray(mix + hiss)

    def _lead(self, program: int, shift: float) -> Floats:
        rng, lead = self._rng, self._excerpt.lead
        lead = replace(lead, program=program, semitones=lead.semitones + shift)
        return self._played([Player(lead, 0, (program > 20 and rng.random() < 0.35) * rng.uniform(0.1, 0.45))])

    def sung(self) -> Scene:
        rng, tune = self._rng, self._excerpt.tune
        shift = 12 * np.rint((rng.uniform(51, 71) - np.median(tune.semitones)) / 12)
        flaws, speech = rng.lognormal(-0.8, 0.55), self._voices[int(rng.integers(len(self._voices)))]
        written = _notes_of(rng, tune, rng.uniform(0.3, 1.5), int(rng.integers(4, 16)))
        written = written._replace(semitones=written.semitones + shift)
        notes = written._replace(semitones=written.semitones + self._tuning)
        words = words_for(rng, speech, notes, self._frames)
        take = sung(rng, notes, words, flaws)
        if rng.random() < 0.07:  # hummed, or sung to vowels alone
            take = take._replace(samples=sound.voice(rng, take.semitones.clip(36), words.gain > 0.3).astype(np.float32))
        voice = studio.at_level(take.samples, 0)
        others = [(0.0, rng.uniform(-7, 0))] * rng.choice([0, 1, 2, 4], p=[0.66, 0.17, 0.09, 0.08])
        others += [(rng.choice([-12, 12]), rng.uniform(-14, -3))] * (rng.random() < 0.1)
        others += [
            (rng.choice([-5, -3.5, -3.5, 3.5, 3.5, -8.5]), rng.uniform(-12, -3))
            for _ in range(2)
            if rng.random() < 0.13
        ]
        for interval, level_db in others:
            line = notes._replace(
                semitones=self._in_key(written.semitones + interval) + self._tuning + rng.normal(0, 0.1)
            )
            other = np.roll(sung(rng, line, words, flaws).samples, rng.integers(-350, 350))
            voice += studio.at_level(other, level_db)
        if rng.random() < 0.2:  # an instrument plays along
            voice += studio.at_level(
                self._lead(rng.choice(_LEADS), shift + rng.choice([0, 12, 12])), rng.uniform(-14, -2)
            )
        if rng.random() < 0.5:
            voice = studio.compressed(rng, voice)
        if rng.random() < 0.08:
            voice = studio.distorted(voice, rng.uniform(0.5, 2))
        voice = studio.produced(rng, voice, rng.choice([60, 100, 150, 250]), rng.uniform(1, 22), rng.random() < 0.25)
        level_db = rng.normal(-1, 4) + 60 * (rng.random() < 0.05)
        return Scene(self._mastered(voice, self._band(), level_db), _labels(written, self._frames, self._tuning, take))

    def behind(self, voice: Floats) -> Floats:
        """A recorded voice of the excerpt's length, over its band."""
        return self._mastered(studio.produced(self._rng, voice, 60, 12), self._band(), -1)

    def _in_key(self, semitones: np.ndarray) -> np.ndarray:
        """The nearest pitches of those that the tune uses, in any octave."""
        scale = np.unique(np.rint(self._excerpt.tune.semitones) % 12 + 12 * np.arange(10)[:, None])
        return np.asarray(scale[abs(semitones[:, None] - scale).argmin(axis=1)])

    def _played_by_a_lead(self) -> Scene:
        rng, (tune, lead, *_) = self._rng, self._excerpt
        program = lead.program if rng.random() < 0.5 and lead.program < 112 else rng.choice(_LEADS)
        shift = 12 * np.rint((rng.uniform(62, 82) - np.median(tune.semitones)) / 12) * (rng.random() < 0.5)
        played = studio.produced(rng, self._lead(program, shift), 60, rng.uniform(2, 22), rng.random() < 0.1)
        notes = _notes_of(rng, tune, 0, 8)
        labels = _labels(notes._replace(semitones=notes.semitones + shift), self._frames, self._tuning)
        return Scene(self._mastered(played, self._band(), rng.normal(-1, 4) + 60 * (rng.random() < 0.08)), labels)

    def _as_arranged(self) -> Scene:
        rng, (tune, lead, backing, rivals) = self._rng, self._excerpt
        played = self._played([Player(part, rng.normal(0, 2)) for part in (lead, *rivals, *backing)])
        played = studio.produced(rng, played, rng.choice([30, 100]), rng.uniform(4, 25))
        return Scene(self._mastered(played, played, 0), _labels(_notes_of(rng, tune, 0, 8), self._frames, self._tuning))

    def _four_parts(self, top: Part) -> list[Part]:
        """Alto, tenor and bass, with a triad under each note as in a hymn."""
        rng, chords = self._rng, []
        for soprano in top.semitones:
            third = rng.choice([3, 4])
            root = soprano - rng.choice([0, third, 7])
            tones = np.sort(root + np.array([0, third, 7]) + 12 * np.arange(-4, 2)[:, None], axis=None)[::-1]
            alto, tenor = tones[tones < soprano][np.cumsum(rng.random(2) < [0.25, 0.4]) + np.array([0, 1])]
            lowest = rng.uniform(41, 49)
            chords.append((alto, tenor, min(lowest + (root + third * (rng.random() < 0.25) - lowest) % 12, tenor)))
        return [replace(top, semitones=np.rint(voice))[rng.random(len(top)) < 0.95] for voice in np.array(chords).T]

    def _keyboard(self) -> Scene:
        """One instrument plays the tune on top, and under it chords to every note, a bass line or the backing."""
        rng, (tune, _, backing, _) = self._rng, self._excerpt
        shift = np.rint(rng.triangular(62, 67, 80) - np.median(tune.semitones))
        backing = [replace(part, semitones=part.semitones + (shift + 6) % 12 - 6) for part in backing]
        tune = replace(tune, semitones=tune.semitones + shift)
        pitched = sorted((part for part in backing if not part.is_drums), key=lambda part: np.median(part.semitones))
        onsets, keys, ones = (
            np.asarray(each, np.float64) for each in (tune.onset_seconds, tune.semitones, np.ones(len(tune)))
        )
        ends = onsets + tune.duration_seconds
        top = Part(0, 0, 0, False, keys, ones, onsets, ends, onsets, ends, 0 * ones)
        if rng.random() < 0.55 or not pitched:
            under = self._four_parts(top)[rng.choice([0, 0, 0, 0, 0, 2]) :]
        else:
            under = [pitched[0], *(pitched[each] for each in rng.permutation(len(pitched))[: rng.integers(3)] if each)]
        program, softer, players = int(rng.choice(_KEYBOARDS)), rng.triangular(0.4, 1, 1.2), []
        force = rng.uniform(0.35, 0.8)
        for part in (top, *under):
            ceiling = tune.semitones[(np.searchsorted(tune.onset_seconds, part.onset_seconds + 0.05) - 1).clip(0)]
            octaves = 0 if part is top else np.ceil((part.semitones - ceiling + 2).clip(0) / 12)
            touch = force * (1 if part is top else softer) * rng.lognormal(0, 0.1, len(part))
            players.append(
                Player(replace(part, program=program, semitones=part.semitones - 12 * octaves, loudness=touch))
            )
        players = players[: 1 if rng.random() < 0.1 else None]
        played = self._synthesised(players) if rng.random() < 0.25 else self._played(players)
        if rng.random() < 0.3:  # stronger overtones, as from an organ's stops or a small piano's strings
            overtone = rng.choice([12, 12, 19])
            higher = [
                Player(replace(part, semitones=part.semitones + overtone)[part.semitones < rng.uniform(60, 90)])
                for part, *_ in players
            ]
            played = studio.at_level(played, 0) + studio.at_level(self._played(higher), rng.uniform(-12, 0))
        played = studio.produced(rng, played, rng.choice([30, 100, 200]), rng.uniform(0, 40))
        return Scene(
            self._mastered(played, self._stems[0], 80), _labels(_notes_of(rng, tune, 0, 12), self._frames, self._tuning)
        )

    def _tuneless(self) -> Scene:
        """Speech, or else drums or a noise."""
        rng = self._rng
        speech = self._voices[int(rng.integers(len(self._voices)))].samples.ravel()
        moments = rng.integers(len(speech)) + np.arange(self._frames * HOP_SAMPLES) * rng.lognormal(0, 0.15)
        voice = studio.produced(
            rng,
            np.interp(moments % len(speech), np.arange(len(speech)), speech).astype(np.float32),
            80,
            rng.uniform(3, 30),
        )
        labels = np.zeros((self._frames, LABELS), np.float32)
        labels[:, SPOKEN] = is_speech = rng.random() < 0.75
        if not is_speech:
            noise = rng.choice(np.array([sound.noise, sound.mains, sound.clicks]))(rng, len(voice)).astype(np.float32)
            return Scene(self._mastered(noise, self._stems[0], rng.choice([-20, 60])), labels)
        return Scene(self._mastered(voice, self._band(), rng.choice([10, 20, 50, 50])), labels)
