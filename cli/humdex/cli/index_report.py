"""An index's figures, as `humdex index` and `humdex info` print them."""

from typing import TYPE_CHECKING

import click

from humdex.cli.terminal_text import inert

if TYPE_CHECKING:
    from humdex.indexer.inspection.description import Description


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_description(index: "Description", more: dict[str, str]) -> None:
    """Print the main figures, then those rows of `more` that are not empty."""
    copies = index.files - index.songs
    recordings = f"{index.recordings:,} of the songs" if index.recordings else ""
    rows = {
        "Songs": f"{index.songs:,}" + (f", and {counted(copies, 'identical file')}" if copies else ""),
        "Recordings": "left out, until --read-recordings" if index.skips_recordings else recordings,
        "Melodies": f"{index.melodies:,}, with {index.notes:,} notes",
        "Windows": ", ".join(f"{count:,} for {name}" for name, count in index.windows.items()),
        "Size": f"{index.size_bytes / 1e6:,.1f} MB",
        "Skipped": counted(len(index.skipped), "file") if index.skipped else "",
        **more,
    }
    for name, value in rows.items():
        if value:
            click.echo(f"  {name:<14}{inert(value)}")


def print_skipped(index: "Description") -> None:
    for file in index.skipped:
        click.echo(inert(f"Skipped {file['path']}: {file['cause']}"))
