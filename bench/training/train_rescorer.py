"""Train the network that rescores aligned passages: python -m bench.training.train_rescorer INDEX_DIR QUERIES_TSV...

It searches the index for short simulated hums of its own melodies, leaving out every song that answers one of the
queries, and learns to put the hummed passage ahead of the wrong ones that the aligner liked best.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click
import numpy as np
import torch

from bench.training.hums import Hum, hums_of, title_numbers
from bench.training.learning import shipped, train, trainable
from humdex.indexer.index import open_index
from humdex.music.arrays import Doubles, Longs
from humdex.music.network import save_networks
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.align import Align
from humdex.search.methods.align.contour import FRAMES_PER_SECOND, Contour, contour_of
from humdex.search.methods.align.ranking import best_first
from humdex.search.methods.align.rescoring import FAR_PIECES, FEATURES, NEAR_PIECES, RESCORER_PATH
from humdex.search.methods.align.segments import line_of, segments_of
from humdex.search.methods.align.shortlist import Placements

_RIVALS, _BATCH, _WIDTH = 15, 24, 32
_HANDICAP = 4.0  # on the right passage, as if the collection were fifty times larger, so that easy hums teach too
_HOPELESS = 1e-3


class TrainableRescorer(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        inputs = {"near": 3 * FEATURES, "far": 3 * _WIDTH, "far_mean": _WIDTH, "piece": _WIDTH, "piece_mean": _WIDTH}
        self.layers = torch.nn.ModuleDict({name: trainable(count, _WIDTH) for name, count in inputs.items()})
        self.layers["cost"] = trainable(_WIDTH, 1)
        self.misfit_weights = torch.nn.Parameter(torch.tensor([0.5, 1.0, 1.0]))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        def with_neighbours(rows: torch.Tensor, reach: int) -> torch.Tensor:
            padded = torch.nn.functional.pad(rows, (0, 0, reach, reach))
            return torch.cat([padded[..., : -2 * reach, :], rows, padded[..., 2 * reach :, :]], dim=-1)

        near, far, far_mean, piece, piece_mean, cost = self.layers.values()
        with torch.autocast("cpu", torch.bfloat16):
            hidden = near(with_neighbours(features.bfloat16(), NEAR_PIECES)).relu()
            hidden = (
                hidden + (far(with_neighbours(hidden, FAR_PIECES)) + far_mean(hidden.mean(-2, keepdim=True))).relu()
            )
            hidden = (piece(hidden) + piece_mean(hidden.mean(-2, keepdim=True))).relu()
        return cost(hidden.float().sum(-2))[..., 0]


def clip_of(rng: np.random.Generator, align: Align, hum: Hum) -> tuple[Contour, Placements] | None:
    """A few seconds of the hum, mostly begun after a long note, and their true place."""
    frames, track, melodies = hum.note_frames, hum.track, align.melodies
    lengths = np.diff(frames[:14])
    first = 1 + int((lengths ** (rng.random() < 0.7) * rng.uniform(0.5, 1, len(lengths))).argmax())
    kept = slice(int(frames[first]), int(frames[first] + rng.uniform(3.5, 10) * FRAMES_PER_SECOND))
    loudness_db = None if track.loudness_db is None else track.loudness_db[kept]
    contour = contour_of(PitchTrack(track.semitones[kept], FRAMES_PER_SECOND, loudness_db))
    onsets = np.searchsorted(np.rint(contour.clip_seconds * FRAMES_PER_SECOND), frames - kept.start) / FRAMES_PER_SECOND
    last = int(np.searchsorted(onsets, (len(contour) - 0.5) / FRAMES_PER_SECOND)) - 1
    if last - first < 6 or onsets[last] - onsets[first] < 2:
        return None
    note = np.array([hum.written[first]])
    melody = np.searchsorted(melodies.first_note, note, side="right") - 1
    stretch = (onsets[last] - onsets[first]) / align.shortlist.songs.seconds(note, np.array([hum.written[last]]))
    bounds = melodies.first_note[[melody, melody + 1]].astype(np.int64)
    return contour, Placements(melody, bounds[0], bounds[1], note, onsets[[first]], onsets[[first]] + 1, stretch)


def _contests(
    rng: np.random.Generator, align: Align, hums: Iterator[Hum], titles: Longs
) -> Iterator[tuple[Doubles, Doubles]]:
    """The features and the misfits of the right passage, and then of its rivals."""
    title_of = titles[align.melodies.song]
    for clip in filter(None, (clip_of(rng, align, hum) for hum in hums)):
        contour, right = clip
        hum = segments_of(contour)
        line = line_of(contour, hum)
        places = align.shortlist.placements(line, align.span_model.spans(line), None, align.plan.passes[0].effort)
        places = places.of(np.flatnonzero(title_of[places.melody] != title_of[right.melody]))
        places = right.joined(places)
        best = best_first(align.ranker.quick_costs(hum, places))[: _RIVALS + 1]
        if 0 not in best:  # if it were forced in, the network would learn to pick the passage that fits worst
            continue
        passages, _ = align.ranker.passages(contour, hum, places.of(np.sort(best)))
        if len(passages.melody) > _RIVALS:
            yield passages.features().astype(np.float16), passages.misfits().astype(np.float32)


@click.command(help=__doc__)
@click.argument("index_dir", type=Path)
@click.argument("tables", type=Path, nargs=-1, required=True)
@click.option("--hums", default=30_000, show_default=True)
@click.option("--steps", default=7000, show_default=True)
def main(index_dir: Path, tables: tuple[Path, ...], hums: int, steps: int) -> None:
    rng, index = np.random.default_rng(2), open_index(index_dir)
    torch.manual_seed(0)
    titles, is_free = title_numbers(index, tables)
    align, by_pieces = Align(index.melodies, index.windows["align"]), defaultdict(list)
    for features, misfits in islice(_contests(rng, align, hums_of(rng, index.melodies, titles, is_free), titles), hums):
        by_pieces[features.shape[1]].append((features, misfits))
    groups = [
        [torch.from_numpy(np.stack(column)) for column in zip(*group, strict=True)] for group in by_pieces.values()
    ]
    shares, model = np.array([len(features) for features, _ in groups]) / hums, TrainableRescorer()

    def batch_loss() -> torch.Tensor:
        features, misfits = groups[rng.choice(len(groups), p=shares)]
        rows = rng.integers(len(features), size=_BATCH)
        costs = model(features[rows]) + misfits[rows] @ model.misfit_weights
        costs[:, 0] += _HANDICAP
        return -((-costs).softmax(dim=1)[:, 0] + _HOPELESS).log().mean()

    train([model], batch_loss, steps, 4e-3)
    save_networks(RESCORER_PATH, **{name: shipped(layers) for name, layers in model.layers.items()})


if __name__ == "__main__":
    main()
