"""Train the model that chooses a hum's spans: python -m bench.training.train_spans INDEX_DIR QUERIES_TSV...

It learns from simulated hums of the index's melodies, leaving out every song that answers one of the queries, which
pairs of cuts are the two ends of one of the song's windows.
"""

from itertools import islice
from pathlib import Path

import click
import numpy as np
import torch

from bench.training.hums import hums_of, title_numbers
from bench.training.learning import shipped, train, trainable
from bench.training.performed_windows import PerformedWindows, Performer
from humdex.indexer.index import open_index
from humdex.indexer.windows.align.cells import CELLS, Line
from humdex.music.arrays import Floats
from humdex.music.network import save_networks
from humdex.search.methods.align.contour import FRAMES_PER_SECOND
from humdex.search.methods.align.spans import LENGTH_TRAITS, SPAN_MODEL_PATH, Candidates, candidates_of

_HIDDEN = 32
_HUMS_IN_A_BATCH = 12
_SAME_CUT_SECONDS = 0.11


def _example(rng: np.random.Generator, performed: PerformedWindows) -> tuple[Candidates, Floats]:
    """Part of a hum, mostly begun after a breath, and which of its spans are windows."""
    hum = rng.integers(len(performed.first_frames) - 1)
    first, end = performed.first_frames[hum : hum + 2]
    hums = performed.hums
    onsets = first + np.flatnonzero(hums.onsets[first : (first + end) // 2].max(axis=1) > 0.5)
    first = onsets[(hums.phrasing[onsets - 8] + 1.5 * rng.random(len(onsets))).argmax()]
    frames = slice(first, min(end, first + int(rng.uniform(5, 14) * FRAMES_PER_SECOND)))
    line = Line(hums.edge_seconds, hums.semitones[frames], hums.phrasing[frames], hums.onsets[frames].copy())
    line.onsets[0] = 1
    each = candidates_of(line)
    start_seconds, end_seconds = frames.start / FRAMES_PER_SECOND, frames.stop / FRAMES_PER_SECOND
    rows = slice(*np.searchsorted(performed.spans[0], [start_seconds - 0.01, end_seconds]))
    apart = abs(performed.spans[:, rows, None] - start_seconds - each.cut_seconds)
    is_window = np.zeros((len(each.cut_seconds),) * 2, np.float32)
    is_window[*apart.argmin(axis=2)[:, (apart.min(axis=2) < _SAME_CUT_SECONDS).all(axis=0)]] = 1
    return each, is_window[each.first, each.last]


@click.command(help=__doc__)
@click.argument("index_dir", type=Path)
@click.argument("tables", type=Path, nargs=-1, required=True)
@click.option("--hums", default=25_000, show_default=True)
@click.option("--steps", default=6000, show_default=True)
def main(index_dir: Path, tables: tuple[Path, ...], hums: int, steps: int) -> None:
    rng, index = np.random.default_rng(1), open_index(index_dir)
    torch.manual_seed(0)
    simulated = hums_of(rng, index.melodies, *title_numbers(index, tables))
    performed = Performer(index.melodies).windows_in(islice(simulated, hums))
    cut, length = trainable(4 * CELLS, 128, 64, 2 * _HIDDEN), trainable(LENGTH_TRAITS, _HIDDEN)
    log_odds = trainable(_HIDDEN, 1)

    def batch_loss() -> torch.Tensor:
        examples, labels = zip(*(_example(rng, performed) for _ in range(_HUMS_IN_A_BATCH)), strict=True)
        offsets = np.cumsum([0, *(len(each.cut_seconds) for each in examples)])
        moved = [e._replace(first=e.first + at, last=e.last + at) for e, at in zip(examples, offsets, strict=False)]
        _, surroundings, first, last, lengths = (torch.from_numpy(np.concatenate(c)) for c in zip(*moved, strict=True))
        as_start, as_end = cut(surroundings).chunk(2, dim=1)
        said = log_odds((as_start[first] + as_end[last] + length(lengths)).relu())[:, 0]
        return torch.nn.functional.binary_cross_entropy_with_logits(said, torch.from_numpy(np.concatenate(labels)))

    train([cut, length, log_odds], batch_loss, steps, 6e-3)
    save_networks(SPAN_MODEL_PATH, cut=shipped(cut), length=shipped(length), log_odds=shipped(log_odds))


if __name__ == "__main__":
    main()
