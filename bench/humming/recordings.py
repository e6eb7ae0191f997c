"""The labelled recordings that the benchmarks of `humdex hum` share."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click
import numpy as np

from humdex.audio.decoding import decode_file
from humdex.audio.limits import ClipLimits
from humdex.evaluation.measures import Accuracy, rank_of
from humdex.evaluation.queries import LabelledQuery
from humdex.music.arrays import Floats
from humdex.v1.search_pb2 import SearchResponse


def recordings_command(measure: Callable[..., None]) -> click.Command:
    """Makes a command that takes INDEX_DIR, QUERIES_TSV and --every."""
    measure = click.option("--every", default=1, help="Use every Nth query.")(measure)
    measure = click.argument("queries_tsv", type=click.Path(exists=True, path_type=Path))(measure)
    return click.command()(click.argument("index_dir", type=click.Path(exists=True, path_type=Path))(measure))


def samples_of(query: LabelledQuery) -> Floats:
    """The recording, at the pitch tracker's rate."""
    return decode_file(query.clip.read_bytes(), ClipLimits())


def int16_bytes(samples: Floats) -> bytes:
    """What a microphone would deliver, clipped at full scale."""
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def rank_in(response: SearchResponse, query: LabelledQuery) -> float:
    """The place of the right song, from 1, or infinity."""
    return rank_of([match.song.path for match in response.matches], query.answers)


def print_accuracies(ranks: dict[str, list[float]]) -> None:
    """One row for each condition, with how many first places it won and lost against the first condition."""
    baseline: Sequence[float] = next(iter(ranks.values()))
    print(f"{'':32} queries  top-1  top-10  won  lost")
    for condition, each in ranks.items():
        accuracy = Accuracy.of(each)
        won = sum(rank == 1 < before for rank, before in zip(each, baseline, strict=True))
        lost = sum(before == 1 < rank for rank, before in zip(each, baseline, strict=True))
        print(f"{condition:32} {accuracy.queries:7} {accuracy.top1:6.3f} {accuracy.top10:7.3f} {won:4} {lost:5}")
