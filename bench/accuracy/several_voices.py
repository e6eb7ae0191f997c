"""Queries with several voices: python -m bench.accuracy.several_voices SONGS_DIR INDEX_DIR OUT_DIR ...

A file counts as right if it has the song's title and artist, or if a search for the written passage is sure of it.

It writes clips of the songs, and a table for `humdex eval`. FluidSynth plays them, which training does not use.
"""

import csv
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click
import mido
import numpy as np

from humdex.errors import HumdexError
from humdex.formats.midi.file import Part
from humdex.formats.parts.melody_choice import choose
from humdex.formats.reader import Reader, WrittenSong
from humdex.formats.registry import reader_for_extension
from humdex.indexer.index import open_index
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.query import Query

_SECONDS = 12
_PACES, _SHIFTS = (0.9, 1.1), (-2, 3)  # no player keeps to the file's own tempo and key
_SURE = 0.8
_FEWEST_NOTES = 16
_TICKS_PER_SECOND = 960  # at MIDI's default tempo
_DRUM_CHANNEL = 9
_LEADS, _BASSES = (0, 4, 11, 24, 40, 56, 65, 71, 73, 80), (0, 32, 33, 38, 42)

Playing = Callable[[np.random.Generator, list[Part], Part], list[Part]]


def _piano(rng: np.random.Generator, parts: list[Part], tune: Part) -> list[Part]:
    """Every voice as loud as the tune, for a song in harmony."""
    pitched = [replace(part, program=0, loudness=np.full(len(part), 0.5)) for part in parts if not part.is_drums]
    return pitched if sum(map(len, pitched)) > 2.5 * len(np.unique(tune.onset_beats)) else []


def _over_bass(rng: np.random.Generator, parts: list[Part], tune: Part) -> list[Part]:
    """A bass note on every other beat, an octave or two and perhaps a fifth below the tune, and as loud."""
    tune = replace(tune, program=int(rng.choice(_LEADS)), loudness=np.full(len(tune), 0.5))
    bass = tune[np.unique(tune.onset_beats // 2, return_index=True)[1]]
    semitones = 36 + (bass.semitones - rng.choice([0, 7], len(bass))) % 12 + rng.choice([0, 7])
    ends = np.append(bass.onset_seconds[1:], bass.end_seconds[-1])
    return [tune, replace(bass, program=int(rng.choice(_BASSES)), semitones=semitones, end_seconds=ends)]


def _band(rng: np.random.Generator, parts: list[Part], tune: Part) -> list[Part]:
    """As it was arranged."""
    return parts if len(parts) >= 4 else []


KINDS: dict[str, Playing] = {"piano": _piano, "over-bass": _over_bass, "band": _band}


def _midi_of(parts: list[Part], start_seconds: float, pace: float, shift: int) -> mido.MidiFile:
    midi, channels = mido.MidiFile(), (channel for channel in range(16) if channel != _DRUM_CHANNEL)
    for part in parts:
        part = part[(part.onset_seconds >= start_seconds) & (part.onset_seconds < start_seconds + _SECONDS)]
        if not len(part) or (channel := _DRUM_CHANNEL if part.is_drums else next(channels, None)) is None:
            continue
        # A note that ended before it began would sound for ever, and FluidSynth would never finish.
        ends = np.maximum(part.end_seconds + part.pedal_seconds, part.onset_seconds + 0.01)
        times = (np.concatenate([ends, part.onset_seconds + 0.002]) - start_seconds).clip(max=_SECONDS + 0.01)
        ticks = np.rint(times / pace * _TICKS_PER_SECOND).astype(int)
        keys = np.tile(np.rint(part.semitones) + shift * (not part.is_drums), 2).clip(0, 127).astype(int)
        velocities = np.append(0 * part.loudness, (127 * part.loudness).clip(1, 127)).astype(int)
        track, order = midi.add_track(), np.argsort(ticks, kind="stable")
        track.append(mido.Message("program_change", channel=channel, program=0 if part.is_drums else part.program))
        for event, wait in zip(order, np.diff(ticks[order], prepend=0).tolist(), strict=True):
            track.append(
                mido.Message("note_on", channel=channel, note=keys[event], velocity=velocities[event], time=wait)
            )
    return midi


def _render(midi: mido.MidiFile, sound_font: Path, clip: Path) -> None:
    with tempfile.NamedTemporaryFile(suffix=".mid") as file:
        midi.save(file.name)
        options = ["-qni", "-o", "synth.dynamic-sample-loading=1", "-r", "22050"]
        subprocess.run(["fluidsynth", *options, "-F", clip, sound_font, file.name], check=True, timeout=60)


def _songs(rng: np.random.Generator, songs_dir: Path, paths: list[str]) -> Iterator[tuple[str, WrittenSong]]:
    for number in rng.permutation(len(paths)):
        name, _, label = paths[number].partition("#")
        if (songs_dir / name).exists() and isinstance(reader := reader_for_extension(Path(name).suffix), Reader):
            try:
                yield paths[number], reader.open_song((songs_dir / name).read_bytes(), label, None)
            except HumdexError:
                continue


@click.command(help=__doc__)
@click.argument("songs_dir", type=Path)
@click.argument("index_dir", type=Path)
@click.argument("out_dir", type=Path)
@click.option("--kind", type=click.Choice(list(KINDS)), required=True)
@click.option("--sound-font", type=Path, required=True)
@click.option("--clips", default=60, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(songs_dir: Path, index_dir: Path, out_dir: Path, kind: str, sound_font: Path, clips: int, seed: int) -> None:
    rng, rows, index = np.random.default_rng(seed), [("query", "answers")], open_index(index_dir)
    songs, engine = list(index.songs), Engine(index, QueryLimits())
    names = {song.path: (song.title.casefold(), song.artist.casefold()) for song in songs}
    out_dir.mkdir(parents=True, exist_ok=True)
    for path, song in _songs(rng, songs_dir, list(names)):
        best = choose(song.arrangement, song.stated_parts)[0]
        onsets = best.line.onset_seconds
        starts = onsets[:-_FEWEST_NOTES][onsets[_FEWEST_NOTES:] - onsets[:-_FEWEST_NOTES] < _SECONDS]
        if not len(starts) or not (parts := KINDS[kind](rng, song.arrangement.parts, best.part)):
            continue
        clip = out_dir / f"{len(rows):03}.wav"
        start_seconds, pace, shift = rng.choice(starts) - 0.01, rng.uniform(*_PACES), int(rng.integers(*_SHIFTS))
        _render(_midi_of(parts, start_seconds, pace, shift), sound_font, clip)
        passage = best.line[(onsets >= start_seconds) & (onsets < start_seconds + _SECONDS)]
        answers = {other for other, name in names.items() if name == names[path]}
        with suppress(HumdexError):  # its notes are too brief to search for
            matches = engine.rank(Query(notes=passage), limit=20).matches
            answers |= {match.song.path for match in matches if match.hit.confidence >= _SURE}
        rows.append((clip.name, "|".join(sorted(answers))))
        if len(rows) > clips:
            break
    with (out_dir / "queries.tsv").open("w", encoding="utf-8", newline="") as table:
        csv.writer(table, delimiter="\t").writerows(rows)


if __name__ == "__main__":
    main()
