"""python -m bench.speed SONGS_DIR QUERIES_TSV [PART]..."""

import platform
import tempfile
import time
from pathlib import Path

import click
import psutil

from bench.speed.parts import PARTS
from bench.speed.workbench import Workbench
from bench.tables import print_table
from humdex.evaluation.queries import read_queries
from humdex.music.cores import CORES


@click.command(context_settings={"show_default": True})
@click.argument("songs_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("queries_tsv", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--size", "sizes", multiple=True, default=[100_000], help="Fill up to this with synthetic songs; 0: none."
)
@click.option("--every", type=click.IntRange(min=1), default=1, help="Use only every Nth query.")
@click.option("--repeats", type=click.IntRange(min=1), default=9, help="Generated clips of each length.")
@click.option("--baseline-queries", type=click.IntRange(min=1), default=20, help="Each takes seconds.")
@click.option("--keep", type=click.Path(path_type=Path), help="Keep this collection's work here, for further runs.")
def main(
    songs_dir: Path,
    queries_tsv: Path,
    parts: tuple[str, ...],
    sizes: tuple[int, ...],
    every: int,
    repeats: int,
    baseline_queries: int,
    keep: Path | None,
) -> None:
    """Print a Markdown table for each named part, or for all.

    The collections are the demo's tunes, SONGS_DIR, and SONGS_DIR among synthetic songs. QUERIES_TSV is a table of
    hums of songs in SONGS_DIR, as for `humdex eval`.
    """
    queries = read_queries(queries_tsv)[::every]
    memory_gb = psutil.virtual_memory().total / 2**30
    click.echo(f"{CORES} {platform.machine()} cores, {memory_gb:.0f} GB, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)) / "humdex-speed"
        folder.mkdir(parents=True, exist_ok=True)
        bench = Workbench(folder, songs_dir, queries, [size for size in sizes if size], repeats, baseline_queries)
        for name in parts or PARTS:
            began, load = time.perf_counter(), psutil.getloadavg()[0]
            click.echo(f"\n## {name}\n\n{PARTS[name].__doc__}\n")
            print_table(PARTS[name](bench))
            click.echo(f"\n({time.perf_counter() - began:.0f} s; load average before it: {load:.1f})")


if __name__ == "__main__":
    main()
