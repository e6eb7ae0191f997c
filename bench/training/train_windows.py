"""Train the shortlist's encoders and codebooks: python -m bench.training.train_windows INDEX_DIR QUERIES_TSV...

They learn from simulated hums of the index's melodies, leaving out every song that answers one of the queries. Each
step shows the hum encoder some windows, cut a little wrongly as a search would cut them, and asks it to pick out the
written passage among the others of the batch, which are chosen to be alike.
"""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import click
import faiss
import numpy as np
import torch

from bench.training.hums import hummed, hums_of, title_numbers
from bench.training.learning import shipped, train, trainable
from bench.training.performed_windows import PerformedWindows, Performer
from bench.training.renditions import NOTES, remembered
from bench.training.tunes import random_tune
from humdex.indexer.index import open_index
from humdex.indexer.windows.align import codes
from humdex.indexer.windows.align.cells import PITCH
from humdex.indexer.windows.align.encoder import DIMENSIONS, PATCH_CELLS, PATCHES, patches_of
from humdex.music.arrays import Floats
from humdex.music.melody import MelodyTable
from humdex.music.network import save_networks
from humdex.search.methods.align.shortlist import HUM_ENCODER_PATH

_SHARDS = 12  # one of them holds random tunes, whose even rhythms are rare in arrangements
_BATCH, _GROUP, _POOL = 1024, 256, 96 * 1024  # a batch is a few groups of like windows, found within a pool
_CUT_ERRORS = (0.002, 0.01, 0.02, 0.05)  # of a window's length, at each end
_CODE_NOISE = 0.012  # about what quantisation does to each dimension


class TrainableEncoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, patch_widths: tuple[int, ...], whole_widths: tuple[int, ...]) -> None:
        super().__init__()
        self.patch = trainable(1 + channels * PATCH_CELLS, *patch_widths)
        self.whole = trainable(PATCHES * patch_widths[-1], *whole_widths, DIMENSIONS)

    def forward(self, cells: Floats) -> torch.Tensor:
        patches = torch.from_numpy(patches_of(cells)).bfloat16()
        with torch.autocast("cpu", torch.bfloat16):
            features = torch.cat([patches[..., :1], self.patch(patches)[..., 1:].relu()], dim=2)
            return self.whole(features.flatten(1)).float()

    def save(self, path: Path) -> None:
        save_networks(path, patch=shipped(self.patch), whole=shipped(self.whole))


def _batches(
    rng: np.random.Generator, shards: list[PerformedWindows], song_encoder: TrainableEncoder
) -> Iterator[tuple[Floats, Floats]]:
    for shard in cycle(shards):
        rows = rng.permutation(shard.spans.shape[1])[:_POOL]
        rows = rows[: len(rows) // _BATCH * _BATCH]
        songs = shard.windows.of(rows).cells(shard.songs)
        flips = rng.choice(np.array([1, 1, 1, 1, 1, -1], np.float32), (len(rows), 1))  # upside down, it is a new tune
        songs[:, PITCH] *= flips
        with torch.no_grad():
            vectors = torch.cat([song_encoder(some) for some in np.split(songs, len(rows) // _BATCH)])
        vectors = torch.nn.functional.normalize(vectors)
        groups = np.argsort((vectors @ vectors[:_GROUP].T).argmax(dim=1).numpy(), kind="stable").reshape(-1, _GROUP)
        for batch in rng.permutation(groups).reshape(-1, _BATCH):
            spans = shard.spans[:, rows[batch]]
            spans += rng.normal(0, rng.choice(_CUT_ERRORS, spans.shape)) * (spans[1] - spans[0])
            hums = shard.hums.cells(spans[0].clip(0), spans[1].copy())
            hums[:, PITCH] *= flips[batch]
            yield hums, songs[batch]


def _save_codebooks(vectors: Floats) -> None:
    arrays: dict[str, Any] = {}
    for lists in codes.LISTS.values():
        kmeans: Any = faiss.Kmeans(DIMENSIONS, lists, niter=12, spherical=True, max_points_per_centroid=100, seed=0)
        kmeans.train(vectors)
        quantiser = faiss.ProductQuantizer(DIMENSIONS, DIMENSIONS, codes.CODE_BITS)
        some = vectors[:: len(vectors) // 4000]
        quantiser.train(some - kmeans.centroids[kmeans.assign(some)[1]])
        arrays[f"centroids_{lists}"] = kmeans.centroids.astype(np.float16)
        arrays[f"codebook_{lists}"] = faiss.vector_to_array(quantiser.centroids).reshape(DIMENSIONS, -1)
    np.savez(codes.CODEBOOKS_PATH, **arrays)


@click.command(help=__doc__)
@click.argument("index_dir", type=Path)
@click.argument("tables", type=Path, nargs=-1, required=True)
@click.option("--hums", default=144_000, show_default=True)
@click.option("--steps", default=40_000, show_default=True)
def main(index_dir: Path, tables: tuple[Path, ...], hums: int, steps: int) -> None:
    rng, index, share = np.random.default_rng(0), open_index(index_dir), hums // _SHARDS
    torch.manual_seed(0)
    performer, real = Performer(index.melodies), hums_of(rng, index.melodies, *title_numbers(index, tables))
    shards = [performer.windows_in(islice(real, share)) for _ in range(_SHARDS - 1)]
    tunes = MelodyTable.of_songs([[random_tune(rng, NOTES)] for _ in range(share)])
    renditions = (remembered(rng, tunes, range(first, first + NOTES)) for first in tunes.first_note[:-1])
    shards.append(Performer(tunes).windows_in(hummed(rng, tunes, rendition) for rendition in renditions))

    hum_encoder, song_encoder = TrainableEncoder(4, (96, 64), (384, 256)), TrainableEncoder(3, (64, 32), (192,))
    batches = _batches(rng, shards, song_encoder)

    def batch_loss() -> torch.Tensor:
        hum_cells, song_cells = next(batches)
        songs = torch.nn.functional.normalize(song_encoder(song_cells))
        songs = songs + _CODE_NOISE * torch.randn_like(songs)
        log_odds = hum_encoder(hum_cells).bfloat16() @ songs.bfloat16().T
        return torch.nn.functional.cross_entropy(log_odds.float(), torch.arange(len(songs)))

    train([hum_encoder, song_encoder], batch_loss, steps, 3e-3)
    hum_encoder.save(HUM_ENCODER_PATH)
    song_encoder.save(codes.SONG_ENCODER_PATH)
    some = (shard.windows.of(rng.integers(shard.spans.shape[1], size=18_000)) for shard in shards)
    _save_codebooks(
        np.vstack([codes.song_vectors(each, shard.songs) for each, shard in zip(some, shards, strict=True)])
    )


if __name__ == "__main__":
    main()
