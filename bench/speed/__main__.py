"""python -m bench.speed PART ..."""

import platform
import tempfile
from collections.abc import Iterable
from pathlib import Path

import click
import psutil

from bench.speed import features, indexing, load, stages
from bench.tables import Row, print_table
from humdex.evaluation.queries import read_queries
from humdex.music.cores import CORES

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_index_dir = click.argument("index_dir", type=_FOLDER)
_songs_dir = click.argument("songs_dir", type=_FOLDER)
_queries_tsv = click.argument("queries_tsv", type=click.Path(exists=True, dir_okay=False, path_type=Path))
_every = click.option("--every", type=click.IntRange(min=1), default=1, help="Use only every Nth query.")


@click.group(context_settings={"show_default": True})
def main() -> None:
    """Each part prints one Markdown table. Run `humdex demo` first, so that none of them times the compiler."""


def _scratch() -> Path:
    return Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory()))


def _report(rows: Iterable[Row]) -> None:
    memory_gb, busy = psutil.virtual_memory().total / 2**30, psutil.getloadavg()[0]
    machine = f"{CORES} {platform.machine()} cores, {memory_gb:.0f} GB, Python {platform.python_version()}"
    click.echo(f"{machine}, load average {busy:.1f}\n")
    print_table(rows)


@main.command("features")
@click.argument("index_dirs", metavar="INDEX_DIR...", nargs=-1, required=True, type=_FOLDER)
@click.option("--recordings", type=_FOLDER, help="An index of recordings, to search for hums too.")
@click.option("--repeats", type=click.IntRange(min=1), default=9, help="Queries for each feature.")
def features_part(index_dirs: tuple[Path, ...], recordings: Path | None, repeats: int) -> None:
    """Median milliseconds for each feature through each interface."""
    _report(features.rows(index_dirs, recordings, repeats, _scratch()))


@main.command("stages")
@_index_dir
@_queries_tsv
@_every
def stages_part(index_dir: Path, queries_tsv: Path, every: int) -> None:
    """Milliseconds of CPU in each stage of a search for a recorded hum."""
    _report(stages.rows(index_dir, read_queries(queries_tsv)[::every]))


@main.command("load")
@_index_dir
@_queries_tsv
@click.option("--seconds", default=8.0, help="For each number of callers.")
def load_part(index_dir: Path, queries_tsv: Path, seconds: float) -> None:
    """A server's rate, latency and memory under 1, 4 and 16 callers."""
    _report(load.rows(index_dir, read_queries(queries_tsv), seconds))


@main.command("index")
@_songs_dir
def index_part(songs_dir: Path) -> None:
    """The time and memory of a build and of updates."""
    _report(indexing.update_rows(songs_dir, _scratch()))


@main.command("recordings")
@_songs_dir
@click.option("--minutes", type=click.FloatRange(0.2, 30), multiple=True, default=[1, 5, 29], help="Of a lone file.")
def recordings_part(songs_dir: Path, minutes: tuple[float, ...]) -> None:
    """The speed of indexing recordings, and its memory against a file's length."""
    _report(indexing.recording_rows(songs_dir, minutes, _scratch()))


@main.command("peer")
@_index_dir
@_queries_tsv
@_every
def peer_part(index_dir: Path, queries_tsv: Path, every: int) -> None:
    """humdex against librosa's pYIN and DTW. Needs the `bench` extra."""
    from bench.speed import peer

    _report(peer.rows(index_dir, read_queries(queries_tsv)[::every]))


if __name__ == "__main__":
    main()
