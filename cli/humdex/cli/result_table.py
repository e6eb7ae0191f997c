"""Shows a ranking, as a table or as JSON."""

from collections.abc import Sequence

import click
from google.protobuf.json_format import MessageToJson
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from humdex.cli.terminal_text import inert
from humdex.v1.search_pb2 import Match, SearchResponse, Song

# A pipe has no width of its own, and a script should get each row whole, on one line.
PIPE_COLUMNS = 10_000
COLUMN_GAP = 2
# The page's results.js draws the same line.
LEAST_CONFIDENCE_SHOWN = 0.05
NEAREST_GUESSES = 5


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


def print_ranking(response: SearchResponse, *, as_json: bool = False, every_match: bool = False) -> SearchResponse:
    """Writes the ranking to standard output, and gives it back with the matches that were listed.

    A pipe gets how typed text was read on standard error, out of its way.
    """
    if as_json:
        click.echo(MessageToJson(response))
        return response
    listed = response if every_match else _worth_reading(response)
    console = output_console()
    if listed.HasField("typed"):
        lines = filter(None, (listed.typed.reading, listed.typed.fit))
        Console(stderr=not console.is_terminal).print(
            Text("".join(f"{inert(line)}\n" for line in lines)), soft_wrap=True
        )
    console.print(match_table(listed.matches, console.width) if listed.matches else "No song matched.")
    if listed.advice:
        console.print(Text(f"\n{inert(listed.advice)}", "yellow"))
    return listed


def _worth_reading(response: SearchResponse) -> SearchResponse:
    """Ends the ranking at the last match that has a chance. If none is likely, the nearest guesses stay."""
    count = NEAREST_GUESSES if response.advice else 1
    for rank, match in enumerate(response.matches, start=1):
        if match.confidence >= LEAST_CONFIDENCE_SHOWN:
            count = max(count, rank)
    shortened = SearchResponse()
    shortened.CopyFrom(response)
    del shortened.matches[count:]
    return shortened


def match_table(matches: Sequence[Match], width: int | None = None) -> Table:
    """One line for each match. Given the terminal's `width`, it has a heading and names the files too."""
    cells = {
        "#": [Text(str(rank), justify="right") for rank in range(1, len(matches) + 1)],
        "Song": [song_cell(match.song) for match in matches],
        "Confidence": [Text(f"{match.confidence:4.0%} {inert(match.confidence_words)}") for match in matches],
        "At": [Text(f"{_clock(match.start_seconds)}-{_clock(match.end_seconds)}") for match in matches],
    }
    if width:
        widths = {name: max(len(name), *(cell.cell_len for cell in column)) for name, column in cells.items()}
        spare = width - sum(widths.values()) - COLUMN_GAP * len(widths)
        cells["File"] = [Text(file, "dim") for file in _file_cells(matches, spare, widths["Song"])]
    table = Table(
        *(Column(name, no_wrap=name != "Song") for name in cells),
        box=None,
        pad_edge=False,
        show_header=bool(width),
        header_style="dim",
    )
    for rank, row in enumerate(zip(*cells.values(), strict=True), start=1):
        table.add_row(*row, style="bold" if rank == 1 else None)
    return table


def _file_cells(matches: Sequence[Match], spare: int, song_columns: int) -> list[str]:
    """In a narrow terminal the folders give way first, then the artists, and then titles and files' names alike."""
    shared = spare + song_columns
    title_columns = max(cell_len(inert(match.song.title) + "…") for match in matches)
    name_columns = max(cell_len(_folder_and_name(match)[1]) for match in matches)
    columns = max(spare, min(name_columns, max(shared - title_columns, shared // 2)), len("File"))
    return [_file_cell(match, columns) for match in matches]


def _file_cell(match: Match, columns: int) -> str:
    files = inert(", ".join(version.song.path for version in (match, *match.versions)))
    whole = f"{len(match.versions) + 1} versions: {files}" if match.versions else files
    folder, name = _folder_and_name(match)
    for text in (whole, folder + name):
        if cell_len(text) <= columns:
            return text
    if cell_len(f"…/{name}") <= columns:
        return "…" + _ending(folder + name, columns - 1)
    if cell_len(name) <= columns:
        return name
    # The end of a name tells versions, formats and a book's tunes apart.
    ending = _ending(name, columns // 2)
    return f"{set_cell_size(name, columns - 1 - cell_len(ending))}…{ending}"


def _folder_and_name(match: Match) -> tuple[str, str]:
    """The name is followed by the number of other versions."""
    folder, slash, name = inert(match.song.path).rpartition("/")
    return folder + slash, f"{name} +{len(match.versions)}" if match.versions else name


def _ending(text: str, columns: int) -> str:
    text = text[-columns:]
    while cell_len(text) > columns:
        text = text[1:]
    return text


def _clock(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return f"{minutes}:{rest:02}"
