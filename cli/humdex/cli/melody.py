"""`humdex melody`: show which part of a file is taken as its melody."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from humdex.cli.terminal_text import inert

if TYPE_CHECKING:
    from humdex.indexer.inspection.melody_report import MelodyReport

_OPENING_NOTES = 24
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--part", default="", metavar="TRACK:CHANNEL", help="Take this written part, as songs.csv can.")
@click.option("--write-midi", type=_NEW_FILE, help="Write the melody to this MIDI file.")
@click.option("--plot", type=_NEW_FILE, help="Draw the parts in this .png, .svg or .pdf file.")
@click.option("--overwrite", is_flag=True, help="Let --write-midi and --plot replace a file.")
@click.option("--encoding", default="auto", metavar="NAME", help="Encoding of text that is not UTF-8.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON with every note, and nothing else.")
def command(
    file: Path,
    part: str,
    write_midi: Path | None,
    plot: Path | None,
    overwrite: bool,
    encoding: str,
    as_json: bool,
) -> None:
    """List the parts of FILE, and show which are indexed as its melody.

    FILE is a MIDI file, a MusicXML score, an ABC file or a recording. Name one tune of a book by its number, as in
    book.abc#12. Of a recording, the sung or lead melody is shown as it was heard.
    """
    from humdex.formats.midi.writer import melody_to_midi
    from humdex.indexer.inspection.melody_plot import draw_melody
    from humdex.indexer.inspection.melody_report import report_on

    for output in (write_midi, plot):
        if output and output.exists() and not overwrite:
            raise click.ClickException(f"{inert(output)} exists. Choose another name, or add --overwrite.")
    report = report_on(file, part=part, encoding=encoding)
    if plot:
        draw_melody(report, plot)
    if write_midi:
        write_midi.write_bytes(melody_to_midi(report.melody, title=report.title))
    (_print_json if as_json else _print_table)(report)
    for output in filter(None, (write_midi, plot)):
        click.echo(f"Wrote {inert(output)}", err=True)


def _print_table(report: "MelodyReport") -> None:
    from humdex.music.units import note_name

    numbers = (Column(name, justify="right") for name in ("Notes", "Chance"))
    table = Table("Part", "Name", "Instrument", "Range", *numbers, "Indexed", box=None, pad_edge=False)
    for each in report.parts:
        chance = "" if each.chance is None else f"{each.chance:.0%}"
        verdict = ("yes" if each.melody else "no") + (f": {each.reason}" if each.reason else "")
        name = Text(inert(each.name[:24]))
        cells = (each.part.label, name, each.instrument, each.range, f"{len(each.part):,}", chance, verdict)
        table.add_row(*cells, style="bold" if each.melody else None)
    click.echo(inert(report.title + (f" (#{report.label} of its book)" if report.label else "")))
    if report.artist:
        click.echo(inert(f"By {report.artist}"))
    Console(highlight=False).print(table)
    opening = " ".join(map(note_name, report.melody.semitones[:_OPENING_NOTES].tolist()))
    click.echo(f"Melody: {opening}{' ...' if len(report.melody) > _OPENING_NOTES else ''}")
    if report.lyrics:
        click.echo(inert(f"Lyrics: {report.lyrics[0]}{' ...' if len(report.lyrics) > 1 else ''}"))


def _print_json(report: "MelodyReport") -> None:
    parts = [
        {
            "part": each.part.label,
            "name": each.name,
            "instrument": each.instrument,
            "notes": len(each.part),
            "chance": each.chance,
            "reason": each.reason,
            "melody": each.melody and {name: values.tolist() for name, values in vars(each.melody).items()},
        }
        for each in report.parts
    ]
    click.echo(json.dumps({"title": report.title, "artist": report.artist, "lyrics": report.lyrics, "parts": parts}))
