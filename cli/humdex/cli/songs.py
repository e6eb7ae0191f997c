"""`humdex songs`: finds songs by words of their title, artist or lyrics."""

from collections.abc import Sequence
from pathlib import Path

import click
from google.protobuf.json_format import MessageToJson
from rich.table import Column, Table
from rich.text import Text

from humdex.cli.result_table import output_console, song_cell
from humdex.cli.search_options import collection_options, connect, limit_option, valid_text
from humdex.cli.terminal_text import inert
from humdex.v1.search_pb2 import Song


@click.command("songs")
@click.argument("words", nargs=-1, type=valid_text)
@collection_options
@limit_option("10")
@click.option("--offset", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Songs to pass over first.")
def command(
    words: tuple[str, ...],
    server: str | None,
    index: Path | None,
    tls: bool,
    tls_ca: Path | None,
    where: tuple[str, ...],
    folders: tuple[str, ...],
    limit: int,
    as_json: bool,
    offset: int,
) -> None:
    """Find songs by WORDS of their title, artist, lyrics or path, best first.

    Letter case, accents and punctuation make no difference. With no WORDS, the songs are listed by title.
    """
    with connect(server, index, tls, tls_ca) as client:
        found = client.songs(" ".join(words), limit=limit, offset=offset, where=where, folders=folders or None)
    if as_json:
        click.echo(MessageToJson(found))
        return
    if found.songs:
        console = output_console()
        console.print(_song_table(found.songs, console.width))
    if not found.total:
        click.echo("No song matched.", err=True)
    elif len(found.songs) < found.total:
        click.echo(f"{len(found.songs):,} of {found.total:,} songs. --limit and --offset show others.", err=True)


def _song_table(songs: Sequence[Song], width: int) -> Table:
    """In a narrow terminal the file gives way first."""
    has_lyrics = any(song.lyrics_line for song in songs)
    table = Table(
        Column("Song"),
        *([Column("Lyrics", style="italic")] if has_lyrics else []),
        Column("File", style="dim", max_width=width // (5 if has_lyrics else 2)),
        box=None,
        pad_edge=False,
        header_style="dim",
    )
    for song in songs:
        texts = [song.lyrics_line, song.path] if has_lyrics else [song.path]
        table.add_row(song_cell(song), *(Text(inert(text), no_wrap=True) for text in texts))
    return table
