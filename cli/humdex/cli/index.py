"""`humdex index`: build an index, or pick up a collection's changes."""

import gc
import sys
import time
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from humdex.cli.index_report import counted, print_description, print_skipped
from humdex.cli.terminal_text import inert

# A run makes records for every song and keeps them all, so frequent collections would only walk them again.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_PACE_SECONDS = 300  # the time left is judged from so long a stretch, since one recording can take many seconds


@click.command()
@click.argument("songs_dir", type=click.Path(path_type=Path))
@click.argument("index_dir", type=click.Path(path_type=Path))
@click.option("--encoding", metavar="NAME", help="Encoding of titles that are not UTF-8, such as shift_jis, or auto.")
@click.option("--skip-recordings/--read-recordings", default=None, help="Leave audio files out, or read them (read).")
@click.option("--allow-removals", is_flag=True, help="Go ahead even if many songs would be removed.")
@click.option("--window-beats", type=int, help="soundcompass: the length of a window (16).")
@click.option("--slide-beats", type=int, help="soundcompass: the step between windows (4).")
@click.option("--cell-beats", type=float, help="soundcompass: the length of a cell (0.5, an eighth note).")
@click.option("--base-tone", metavar="most-common|mean", help="soundcompass: the pitch taken as zero (most-common).")
def command(
    songs_dir: Path,
    index_dir: Path,
    encoding: str | None,
    skip_recordings: bool | None,
    allow_removals: bool,
    **compass_options: Any,
) -> None:
    """Index the recordings and the MIDI, MusicXML and ABC files under SONGS_DIR into INDEX_DIR.

    Run it again to pick up new, changed and deleted files. The index remembers its options. A run that is interrupted
    keeps the recordings that it has transcribed.
    """
    began = time.perf_counter()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from humdex.indexer.build import build_index

    console = Console(stderr=True)
    can_ask = bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()  # before the bar stands in for stderr
    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, speed_estimate_period=_PACE_SECONDS
    ) as progress:
        task = progress.add_task("Looking for files", total=None)

        def ask(removal: str) -> bool:
            progress.stop()
            agreed = click.confirm(f"{inert(removal)}\nGo ahead?", err=True)
            progress.start()
            return agreed

        summary = build_index(
            songs_dir,
            index_dir,
            encoding=encoding,
            skip_recordings=skip_recordings,
            compass_changes={name: value for name, value in compass_options.items() if value is not None},
            allow_removals=allow_removals or (ask if can_ask else False),
            on_progress=lambda stage, done, total: progress.update(
                task, description=stage, completed=done, total=total
            ),
        )

    print_skipped(summary.index)
    for warning in summary.warnings:
        click.echo(f"Warning: {inert(warning)}", err=True)
    changes = f"added {counted(summary.songs_added, 'song')}, removed {summary.songs_removed:,}"
    if summary.recordings_transcribed:
        changes = f"transcribed {counted(summary.recordings_transcribed, 'recording')}, {changes}"
    work = f"read {counted(summary.files_read, 'file')}, {changes}" if summary.written else "nothing has changed"
    click.echo(f"Indexed {inert(songs_dir)} into {inert(index_dir)} in {time.perf_counter() - began:.1f} s: {work}.")
    others = ", ".join(f"{count:,} {extension}" for extension, count in summary.other_files.most_common())
    print_description(summary.index, {"Other files": others})
