"""Simulated hums of a collection's melodies, as a pitch tracker or a transcriber would report them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.training.renditions import NOTES, Rendition, from_other_versions, remembered
from bench.training.singer import FRAMES_PER_SECOND, sing, smoothed, wander
from humdex.evaluation.queries import read_queries
from humdex.indexer.index import Index
from humdex.music.arrays import Bools, Doubles, Floats, Longs
from humdex.music.melody import Melody, MelodyTable
from humdex.music.pitch_track import PitchTrack

_LATER_MELODY_WEIGHT = 0.2  # how often a melody that is not its song's first is hummed
_OTHER_VERSION_SHARE = 0.33


class Hum(NamedTuple):
    track: PitchTrack
    written: range  # of the MelodyTable's notes
    note_frames: Doubles  # where each of those falls in the track


def title_numbers(index: Index, tables: Sequence[Path]) -> tuple[Longs, Bools]:
    """A number that a song shares with its other versions, and whether none of them answers a query of `tables`."""

    def title(path: str) -> str:
        return re.sub(r"(\.\d+)?\.\w+$|\W", "", path.rpartition("/")[2].lower())

    answers = {title(path) for table in tables for row in read_queries(table) for path in row.answers}
    is_free = [answers.isdisjoint(map(title, (song.path, *song.other_paths))) for song in index.songs]
    return np.unique([title(song.path) for song in index.songs], return_inverse=True)[1], np.array(is_free)


def hums_of(rng: np.random.Generator, melodies: MelodyTable, titles: Longs, is_free: Bools) -> Iterator[Hum]:
    """Without end, and only of songs that are free. `titles` and `is_free` are those of `title_numbers`."""
    versions = [np.flatnonzero(titles == title) for title in np.flatnonzero(np.bincount(titles[is_free]) > 1)]
    paired = list(from_other_versions(rng, melodies, [songs[is_free[songs]] for songs in versions]))
    paired = [rendition for rendition in paired if len(rendition.semitones) > NOTES // 2]
    notes, is_first = np.diff(melodies.first_note), np.diff(melodies.song, prepend=-1) > 0
    weights = is_free[melodies.song] * (notes >= NOTES) * np.sqrt(notes.clip(max=400))
    weights = np.cumsum(weights * np.where(is_first, 1, _LATER_MELODY_WEIGHT))
    while True:
        if paired and rng.random() < _OTHER_VERSION_SHARE:
            rendition = paired[rng.integers(len(paired))]
        else:
            melody = weights.searchsorted(rng.random() * weights[-1])
            first = melodies.first_note[melody] + rng.integers(notes[melody] - NOTES + 1)
            rendition = remembered(rng, melodies, range(first, first + NOTES))
        yield hummed(rng, melodies, rendition)


def hummed(rng: np.random.Generator, melodies: MelodyTable, rendition: Rendition) -> Hum:
    track, frames = _tracked(rng, _at_a_singers_pace(rng, rendition))
    written = melodies.notes.onset_seconds[rendition.written.start : rendition.written.stop]
    apart = abs(rendition.written_seconds - written[:, None])
    between = np.interp(written, rendition.written_seconds, frames)
    return Hum(track, rendition.written, np.where(apart.min(axis=1) < 0.08, frames[apart.argmin(axis=1)], between))


def _at_a_singers_pace(rng: np.random.Generator, rendition: Rendition) -> Melody:
    _, pitches, onsets, ends, _ = rendition
    if np.ptp(pitches) > 17 and rng.random() < 0.6:  # an arranger's change of octave, which no voice would follow
        leaps = np.diff(pitches, prepend=pitches[0])
        pitches = pitches - np.cumsum(np.where(abs(leaps) >= 11, 12 * np.rint(leaps / 12), 0))
    spacing = np.append(np.diff(onsets), max(ends[-1] - onsets[-1], 0.25)).clip(0.06)
    legato = np.minimum(spacing, 0.7) * (rng.random() < 0.6)
    durations = np.maximum((ends - onsets).clip(0.05, spacing), legato)
    typical = 1 / np.mean(1 / spacing.clip(0.1))
    stretch = np.clip(typical * rng.lognormal(0.02, 0.14 if rng.random() < 0.75 else 0.35), 0.15, 0.9) / typical
    if rng.random() < 0.015:  # picked out on a keyboard, with no rhythm
        spacing = durations = np.full(len(pitches), typical)
    timing = (np.cumsum(spacing) - spacing) * stretch, durations * stretch
    return Melody(*(column.astype(np.float32) for column in (pitches - pitches.mean() + 60, *timing, *timing)))


def _tracked(rng: np.random.Generator, melody: Melody) -> tuple[PitchTrack, Doubles]:
    """The track, and the frame at which each note starts."""
    source = rng.choice(["keyboard", "transcriber", "audio", "pitch"], p=[0.04, 0.08, 0.55, 0.33])
    if source == "keyboard":
        return PitchTrack.of_melody(melody, FRAMES_PER_SECOND), np.rint(melody.onset_seconds * FRAMES_PER_SECOND)
    sung = sing(rng, melody)
    semitones, voiced = sung.semitones + 60, sung.voiced | (rng.random() < 0.04)
    starts, lengths = sung.note_frames[:-1], np.diff(sung.note_frames)
    loudness_db = _loudness(rng, starts, lengths, voiced) if source == "audio" else None
    if source == "transcriber":
        semitones = np.repeat(np.rint(semitones[starts + lengths // 2]), lengths)
    elif rng.random() < 0.3:  # the tracker loses the voice now and then
        voiced = voiced & (wander(rng, len(voiced), 4) > rng.uniform(-2.2, -1.2))
    track = PitchTrack((semitones * voiced).clip(0, 127).astype(np.float32), FRAMES_PER_SECOND, loudness_db)
    return track, starts.astype(np.float64)


def _loudness(rng: np.random.Generator, starts: Longs, lengths: Longs, voiced: Bools) -> Floats:
    """In dB: each note has its own level, and most have a dip before them."""
    level = np.repeat(rng.normal(0, 2.5, len(starts)), lengths) - 20 * ~voiced
    is_marked = rng.random(len(starts)) < rng.uniform(0.4, 1)
    level[(starts - 1).clip(0)] -= is_marked * rng.exponential(rng.uniform(2, 25), len(starts))
    return (smoothed(level, rng.uniform(0.7, 1.5)) + wander(rng, len(level), 3) * rng.uniform(0.2, 1.4)).astype(
        np.float32
    )
