"""Train the two networks behind the shortlist, on simulated hums alone: python -m bench.training.train_windows

Each step shows the hum network windows of simulated singing, cut a little wrongly as a search would cut them, and
asks it to pick out the written passage among all the others of the batch.
"""

import itertools
from dataclasses import dataclass

import click
import numpy as np
import torch

from bench.training.learning import shipped, train, trainable
from bench.training.singer import FRAMES_PER_SECOND, sing
from bench.training.tunes import random_tune
from humdex.indexer.windows.align.cutting import notes_of, window_cells, window_ids
from humdex.indexer.windows.align.phrasing import sung_line
from humdex.indexer.windows.align.vectors import CELLS, DIMENSIONS, SONG_NETWORK_PATH, Line
from humdex.music.arrays import Doubles, Longs
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.align.contour import contour_of
from humdex.search.methods.align.segments import segments_of
from humdex.search.methods.align.shortlist import HUM_NETWORK_PATH

_TUNE_NOTES = 120
_CUT_ERRORS = (0.005, 0.01, 0.02, 0.05)  # of a window's length, at each end
_SHARPNESS = 30.0


@dataclass(frozen=True)
class Pairs:
    """Written tunes and a performance of each, with the time in `hums` at which each written note starts."""

    songs: Line
    hums: Line
    note_seconds: Doubles
    ids: Longs


def simulate(rng: np.random.Generator, tunes: int) -> Pairs:
    melodies = MelodyTable.of_songs([[random_tune(rng, _TUNE_NOTES)] for _ in range(tunes)])
    lines, note_frames, frames = [], [], 0
    for melody in range(tunes):
        performance = sing(rng, melodies[melody])
        voiced = performance.voiced | (rng.random() < 0.1)  # notes from a keyboard or a file may have no gaps
        semitones = performance.semitones + 60
        if rng.random() < 0.12:  # and a transcriber gives each note one whole pitch
            starts, lengths = performance.note_frames[:-1], np.diff(performance.note_frames)
            semitones = np.repeat(np.rint(semitones[starts + lengths // 2]), lengths)
        contour = contour_of(PitchTrack(semitones * voiced, FRAMES_PER_SECOND))
        heard_frames = np.rint(contour.clip_seconds * FRAMES_PER_SECOND)
        onsets = np.searchsorted(heard_frames, performance.note_frames[:-1])
        cuts = segments_of(contour).cut_frames
        note_frames.append(frames + cuts[abs(cuts - onsets[:, None]).argmin(axis=1)])
        lines.append(contour.line)
        frames += len(contour)
    hums = Line(
        np.arange(frames + 1) / FRAMES_PER_SECOND,
        np.concatenate([line.semitones for line in lines]),
        np.concatenate([line.phrasing for line in lines]),
    )
    songs = sung_line(melodies)
    note_seconds = np.concatenate([*note_frames, [frames]]) / FRAMES_PER_SECOND
    return Pairs(songs, hums, note_seconds, window_ids(songs, melodies.first_note))


def _batch(rng: np.random.Generator, pairs: Pairs, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    ids = pairs.ids[rng.integers(len(pairs.ids), size=size)]
    spans = pairs.note_seconds[np.array(notes_of(ids))]
    spans += rng.normal(0, rng.choice(_CUT_ERRORS, spans.shape)) * (spans[1] - spans[0])
    start = np.maximum(spans[0], 0)
    hums, songs = pairs.hums.cells(start, np.maximum(spans[1], start + 0.1)), window_cells(pairs.songs, ids)
    # Upside down, a tune is a new tune, and its hum a new hum.
    flips = rng.choice(np.array([1, 1, 1, -1], np.float32), (size, 1))
    hums[:, :CELLS] *= flips
    songs[:, :CELLS] *= flips
    return torch.from_numpy(hums), torch.from_numpy(songs)


@click.command(help=__doc__)
@click.option("--tunes", default=64_000, show_default=True)
@click.option("--steps", default=24_000, show_default=True)
def main(tunes: int, steps: int) -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    shards = itertools.cycle([simulate(rng, tunes // 8) for _ in range(8)])
    hum_model, song_model = trainable(2 * CELLS, 384, 320, 320, DIMENSIONS), trainable(2 * CELLS, 256, 192, DIMENSIONS)

    def batch_loss() -> torch.Tensor:
        hum_cells, song_cells = _batch(rng, next(shards), 2048)
        with torch.autocast("cpu", torch.bfloat16):
            hums, songs = hum_model(hum_cells), song_model(song_cells)
        hums, songs = (torch.nn.functional.normalize(vectors.float()) for vectors in (hums, songs))
        return torch.nn.functional.cross_entropy(_SHARPNESS * hums @ songs.T, torch.arange(len(hums)))

    train([hum_model, song_model], batch_loss, steps, 4e-3)
    shipped(hum_model).save(HUM_NETWORK_PATH)
    shipped(song_model).save(SONG_NETWORK_PATH)


if __name__ == "__main__":
    main()
