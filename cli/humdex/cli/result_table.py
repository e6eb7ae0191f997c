"""Shows a ranking, as a table or as JSON."""

from collections.abc import Sequence

import click
from google.protobuf.json_format import MessageToJson
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from humdex.cli.terminal_text import inert
from humdex.v1.search_pb2 import Match, SearchResponse, Song

# A pipe has no width of its own, and a script should get each row whole, on one line.
PIPE_COLUMNS = 10_000
# In a narrow terminal the file gives way before the title does.
COLUMNS_BEFORE_FILE, LEAST_FILE_COLUMNS = 68, 10


def output_console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = PIPE_COLUMNS
    return console


def song_cell(song: Song) -> Text:
    cell = Text(inert(song.title), no_wrap=True)
    if song.artist:
        cell.append(f" ({inert(song.artist)})", "dim not bold")
    return cell


def print_ranking(response: SearchResponse, *, as_json: bool = False) -> None:
    """Writes the ranking to standard output. A pipe gets how typed text was read on standard error, out of its way."""
    if as_json:
        click.echo(MessageToJson(response))
        return
    console = output_console()
    file_columns = max(console.width - COLUMNS_BEFORE_FILE, LEAST_FILE_COLUMNS)
    if response.HasField("typed"):
        lines = filter(None, (response.typed.reading, response.typed.fit))
        Console(stderr=not console.is_terminal).print(
            Text("".join(f"{inert(line)}\n" for line in lines)), soft_wrap=True
        )
    console.print(match_table(response.matches, file_columns) if response.matches else "No song matched.")
    if response.advice:
        console.print(Text(f"\n{inert(response.advice)}", "yellow"))


def match_table(matches: Sequence[Match], file_columns: int = 0) -> Table:
    """One line for each match, cut to the terminal's width. With no room for files, it has no heading either."""
    table = Table(
        Column("#", justify="right", no_wrap=True),
        Column("Song"),
        Column("Confidence", no_wrap=True),
        Column("At", no_wrap=True),
        *([Column("File", style="dim", max_width=file_columns)] if file_columns else []),
        box=None,
        pad_edge=False,
        show_header=file_columns > 0,
        header_style="dim",
    )
    for rank, match in enumerate(matches, start=1):
        files = ", ".join(version.song.path for version in (match, *match.versions))
        count = f"{len(match.versions) + 1} versions: " if match.versions else ""
        cells = (
            Text(str(rank)),
            song_cell(match.song),
            Text(f"{match.confidence:4.0%} {inert(match.confidence_words)}"),
            Text(f"{_clock(match.start_seconds)}-{_clock(match.end_seconds)}"),
            Text(count + inert(files), no_wrap=True),
        )
        table.add_row(*cells[: len(table.columns)], style="bold" if rank == 1 else None)
    return table


def _clock(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes}:{rest:02}"
