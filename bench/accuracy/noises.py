"""How sure humdex is of sounds that are no tune: python -m bench.accuracy.noises INDEX_DIR"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from bench.tables import Row, print_table
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.errors.refusal import Refusal
from humdex.indexer.index import open_index
from humdex.music.arrays import Doubles
from humdex.music.pitch_track import PitchTrack
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.query import Query
from humdex.search.query_forms import from_samples

_FPS = 100
_MAJOR, _MINOR, _CHROMATIC = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), tuple(range(12))
_CHORDS = ((0, 4, 7), (0, 3, 7))


def _wander(rng: np.random.Generator, frames: int, every: int) -> Doubles:
    return np.interp(np.arange(frames) / every, np.arange(frames // every + 2), rng.normal(size=frames // every + 2))


def _siren(rng: np.random.Generator) -> Doubles:
    seconds = np.arange(int(rng.uniform(5, 14) * _FPS)) / _FPS
    cycles = seconds / np.exp(rng.uniform(np.log(0.3), np.log(12))) + rng.random()
    phase, triangle = cycles % 1, abs(2 * (cycles % 1) - 1)
    shapes = (phase, 1 - phase, triangle, (1 + np.sin(2 * np.pi * cycles)) / 2, np.minimum(1.5 * triangle, 1))
    curve = rng.uniform(50, 76) + rng.uniform(5, 19) * shapes[rng.integers(len(shapes))]
    curve += rng.choice([0, 0.05, 0.1]) * _wander(rng, len(curve), 8)
    return np.asarray(curve * (phase < rng.choice([1, 1, 0.75])))


def _performed(rng: np.random.Generator, pitches: list[int], beats: list[float], beat_seconds: float) -> Doubles:
    """Repeated for some seconds. Half are played exactly, and half sung: off pitch, unevenly and with vibrato."""
    sung, gap_frames = rng.integers(2), rng.choice([0, 3, 6])
    times = max(round(rng.uniform(5, 12) / (sum(beats) * beat_seconds)), 1)
    notes = np.tile(pitches, times) + rng.uniform(48, 66) + sung * rng.normal(0, 0.22, times * len(pitches))
    lengths = np.rint(np.tile(beats, times) * beat_seconds * _FPS * np.exp(sung * rng.normal(0, 0.08, len(notes))))
    curve = np.repeat(notes, lengths.astype(int))
    if sung:
        curve = np.convolve(np.pad(curve, 3, "edge"), np.full(7, 1 / 7), "valid") + 0.1 * _wander(rng, len(curve), 12)
        curve += rng.uniform(0, 0.3) * np.sin(2 * np.pi * 5.5 * np.arange(len(curve)) / _FPS)
    frames_left = np.repeat(np.cumsum(lengths), lengths.astype(int)) - np.arange(len(curve))
    return np.asarray(curve * (frames_left > gap_frames))


def _two_notes(rng: np.random.Generator) -> Doubles:
    return _performed(rng, [int(rng.integers(2, 8)), 0], [1, 1], rng.uniform(0.2, 0.9))


def _doorbell(rng: np.random.Generator) -> Doubles:
    pitches = ([4, 0], [3, 0], [5, 0], [7, 4, 0], [0, 4, 7], [4, 2, 0], [4, 0, 7])[rng.integers(7)]
    return _performed(rng, pitches, [1.0] * (len(pitches) - 1) + [rng.uniform(1, 3)], rng.uniform(0.3, 0.7))


def _exercise(rng: np.random.Generator, degrees: tuple[int, ...]) -> Doubles:
    octaves = int(rng.integers(1, 3))
    up = [12 * octave + degree for octave in range(octaves) for degree in degrees] + [12 * octaves]
    pitches = (up, up[::-1], up + up[-2::-1], up + up[::-1], up + up[-2:0:-1])[rng.integers(5)]
    last_beats = rng.choice([1, 2]) if pitches[-1] % 12 == 0 else 1
    return _performed(rng, pitches, [1.0] * (len(pitches) - 1) + [last_beats], rng.uniform(0.2, 0.7))


# Each gives a pitch curve.
NOISES: dict[str, Callable[[np.random.Generator], Doubles]] = {
    "siren": _siren,
    "two notes": _two_notes,
    "doorbell": _doorbell,
    "scale": lambda rng: _exercise(rng, (_MAJOR, _MAJOR, _MINOR, _CHROMATIC)[rng.integers(4)]),
    "arpeggio": lambda rng: _exercise(rng, _CHORDS[rng.integers(2)]),
}


def as_pitch(curve: Doubles) -> Query:
    return Query(PitchTrack(curve.astype(np.float32), _FPS))


def as_audio(curve: Doubles) -> Query:
    moments, sounding = np.arange(len(curve) * SAMPLE_RATE_HZ // _FPS) * _FPS / SAMPLE_RATE_HZ, np.flatnonzero(curve)
    hertz = 440 * 2 ** ((np.interp(moments, sounding, curve[sounding]) - 69) / 12)
    phase = (np.cumsum(hertz / SAMPLE_RATE_HZ) % 1 * 2 * np.pi).astype(np.float32)
    tone = 0.3 * np.sin(phase) + 0.1 * np.sin(2 * phase)
    return from_samples((tone * np.interp(moments, np.arange(len(curve)), curve > 0)).astype(np.float32))


def _rows(engine: Engine, count: int, methods: tuple[str, ...]) -> Iterator[Row]:
    for name, noise in NOISES.items():
        rng, cells = np.random.default_rng(1), {}
        queries = [form(noise(rng)) for form in (as_pitch, as_audio) for _ in range(count // 2)]
        for method in methods or engine.methods:
            likely, tempo_bpm = 0, 100 if engine.methods[method].needs_tempo else None
            for query in queries:
                with suppress(Refusal):
                    matches = engine.rank(replace(query, tempo_bpm=tempo_bpm), method).matches
                    likely += any(match.hit.confidence >= 0.5 for match in matches)
            cells[method] = f"{likely} of {len(queries)}"
        yield {"reach 0.5": name, **cells}


@click.command(help=__doc__)
@click.argument("index_dir", type=Path)
@click.option("--count", type=click.IntRange(min=2), default=100, help="Of each kind, half as audio.")
@click.option("--method", "methods", multiple=True, help="Use only this method.")
def main(index_dir: Path, count: int, methods: tuple[str, ...]) -> None:
    print_table(_rows(Engine(open_index(index_dir), QueryLimits()), count, methods))


if __name__ == "__main__":
    main()
