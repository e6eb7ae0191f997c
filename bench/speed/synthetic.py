"""Makes any number of synthetic MIDI files in the style of a real collection.

    python -m bench.speed.synthetic INDEX_DIR OUT_DIR 100000

A tune is a walk through the real melodies, all moved to one key and one speed. After each note it jumps to a random
place that has the same last two pitches and the same last length, so intervals, rhythms and tonality keep their real
statistics. Its length, key, tempo and pattern of repeats are those of a real song. A tune that shares a run of
`LONGEST_SHARED_RUN` + 1 notes with a real one is thrown away.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import click
import numpy as np

from humdex.indexer.index import open_index
from humdex.music.arrays import Doubles, Floats, Longs
from humdex.music.jit import kernel
from humdex.music.melody import Melody, MelodyTable

LONGEST_SHARED_RUN = 15
_REPEAT_NOTES = 8  # a passage counts as a repeat from this length
_TYPICAL_NOTE = 12  # lengths are in twelfths of a song's median note
_LONGEST_NOTE = 16 * _TYPICAL_NOTE
_TICKS_PER_BEAT = 96
_MAJOR_KEY = np.array([3, 0, 2, 0, 2.5, 1.5, 0, 3, 0, 1.5, 0, 1])
_MOST_TRIES = 1000


@dataclass(frozen=True)
class _Song:
    """A real melody, with its key and speed taken out."""

    degrees: Longs  # semitones above the tonic
    lengths: Longs  # from each onset to the next
    held: Floats  # the share of that time for which the note sounds
    repeat_of: Longs  # the earlier note that each one repeats, or -1
    tonic: int
    typical_beats: float
    typical_seconds: float

    @classmethod
    def of(cls, melody: Melody) -> "_Song":
        keys = np.rint(melody.semitones).astype(np.int64)
        counts = np.bincount(keys % 12, minlength=12)
        tonic = int(np.argmax([np.roll(_MAJOR_KEY, shift) @ counts for shift in range(12)]))
        tonic += 12 * int((np.median(keys) - tonic + 2) // 12)
        spans = np.diff(melody.onset_seconds, append=melody.onset_seconds[-1] + melody.duration_seconds[-1])
        typical_seconds = float(np.quantile(spans, 0.5, method="lower"))
        lengths = np.rint(_TYPICAL_NOTE * spans / typical_seconds).clip(1, _LONGEST_NOTE).astype(np.int64)
        typical_beats = float(np.clip(2 ** np.rint(np.log2(np.median(np.diff(melody.onset_beats)))), 0.25, 2))
        runs = _run_hashes(keys, lengths, _REPEAT_NOTES)
        _, first, run = np.unique(runs, return_index=True, return_inverse=True)
        repeat_of = np.full(len(keys), -1)
        for start in np.flatnonzero(first[run] < np.arange(len(runs))):
            repeat_of[start : start + _REPEAT_NOTES] = first[run[start]] + np.arange(_REPEAT_NOTES)
        held = np.minimum(melody.duration_seconds / spans, 1)
        return cls(keys - tonic, lengths, held, repeat_of, tonic, typical_beats, typical_seconds)


@kernel
def _run_hashes(pitches: Longs, lengths: Longs, notes: int) -> Longs:
    """One number for each run of `notes` notes."""
    hashes = np.zeros(max(len(pitches) - notes + 1, 0), np.int64)
    for start in range(len(hashes)):
        for note in range(start, start + notes):
            hashes[start] = hashes[start] * 1_000_003 + pitches[note] * 256 + lengths[note]
    return hashes


@kernel
def _walk(repeat_of: Longs, chances: Doubles, alike: Longs, first_alike: Longs, count: Longs) -> Longs:
    """Which real note each new one is. Note `n` can be swapped for any of `count[n]` at `alike[first_alike[n]:]`."""
    notes = np.empty(len(repeat_of), np.int64)
    notes[0] = int(chances[0] * len(alike))
    for place in range(1, len(notes)):
        if repeat_of[place] >= 0:
            notes[place] = notes[repeat_of[place]]
        else:
            last = notes[place - 1]
            notes[place] = (alike[first_alike[last] + int(chances[place] * count[last])] + 1) % len(alike)
    return notes


def synthetic_files(melodies: MelodyTable, seed: int) -> Iterator[bytes]:
    """Endless MIDI files, modelled on each song's main melody."""
    main = (melodies[int(first)] for first in np.unique(melodies.song, return_index=True)[1])
    songs = [_Song.of(melody) for melody in main if len(melody) > 1]
    degrees, lengths, held = (np.concatenate([vars(s)[name] for s in songs]) for name in ("degrees", "lengths", "held"))
    context = (np.roll(degrees, 1) * 512 + degrees) * 256 + lengths
    alike = np.argsort(context, kind="stable")
    first_alike = np.searchsorted(context[alike], context)
    count = np.searchsorted(context[alike], context, side="right") - first_alike
    real_runs = np.unique(_runs_in_any_key(degrees, lengths))
    random = np.random.default_rng(seed)
    while True:
        for _ in range(_MOST_TRIES):
            model = songs[random.integers(len(songs))]
            notes = _walk(model.repeat_of, random.random(len(model.repeat_of)), alike, first_alike, count)
            runs = _runs_in_any_key(degrees[notes], lengths[notes])
            if not np.any(real_runs.take(np.searchsorted(real_runs, runs), mode="clip") == runs):
                break
        else:
            raise click.ClickException("The collection is too small to make new tunes from.")
        yield _midi_file(degrees[notes], lengths[notes], held[notes], model)


def _runs_in_any_key(degrees: Longs, lengths: Longs) -> Longs:
    return _run_hashes(np.diff(degrees), lengths[:-1], LONGEST_SHARED_RUN)


def _midi_file(degrees: Longs, lengths: Longs, held: Floats, model: _Song) -> bytes:
    """Written as an array, since a message at a time would take most of an hour for 500,000 files."""
    spans = lengths * round(model.typical_beats * _TICKS_PER_BEAT / _TYPICAL_NOTE)
    sounding = np.maximum(np.rint(spans * held).astype(np.int64), 1)
    waits = np.column_stack([np.append(0, (spans - sounding)[:-1]), sounding])
    events = np.empty((len(degrees), 2, 5), np.uint8)
    events[..., 0], events[..., 1] = 0x80 | waits >> 7, waits & 0x7F
    events[..., 2], events[..., 3], events[..., 4] = (0x90, 0x80), (degrees + model.tonic).clip(1, 127)[:, None], 90
    beat_microseconds = min(round(1e6 * model.typical_seconds / model.typical_beats), 0xFFFFFF)
    track = b"\0\xff\x51\x03" + beat_microseconds.to_bytes(3) + events.tobytes() + b"\0\xff\x2f\0"
    return struct.pack(">4sI3H4sI", b"MThd", 6, 0, 1, _TICKS_PER_BEAT, b"MTrk", len(track)) + track


def write_synthetic(melodies: MelodyTable, folder: Path, songs: int, seed: int = 0) -> None:
    """Write `songs` files into a new folder. With one seed, a smaller collection is the start of a larger one."""
    folder.mkdir(parents=True)
    for number, data in enumerate(islice(synthetic_files(melodies, seed), songs)):
        shelf = folder / f"{number // 1000:03}"
        if number % 1000 == 0:
            shelf.mkdir()
        (shelf / f"synthetic-{number:06}.mid").write_bytes(data)


@click.command(help=__doc__)
@click.argument("index_dir", type=click.Path(exists=True, path_type=Path))
@click.argument("out_dir", type=click.Path(path_type=Path))
@click.argument("songs", type=click.IntRange(min=1))
@click.option("--seed", default=0)
def main(index_dir: Path, out_dir: Path, songs: int, seed: int) -> None:
    if out_dir.exists():
        raise click.UsageError(f"{out_dir} exists already.")
    write_synthetic(open_index(index_dir).melodies, out_dir, songs, seed)


if __name__ == "__main__":
    main()
