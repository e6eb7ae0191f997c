"""`humdex demo`: a whole search on the bundled tunes."""

import os
import shlex
import shutil
import subprocess
import sys
import webbrowser
from pathlib import Path

import click

from humdex.cli.result_table import print_ranking
from humdex.cli.terminal_text import inert
from humdex.client import Client, ClientError


@click.command("demo")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="humdex-demo")
@click.option("--no-input", is_flag=True, help="Finish after the example search: no page, no microphone.")
def command(folder: Path, no_input: bool) -> None:
    """Index the bundled tunes, serve them and search for a generated hum.

    The tunes, the index and the clips stay in FOLDER (default: humdex-demo). In a terminal, the demo then opens the
    page if there is a display, and lets you hum if there is a microphone.
    """
    from humdex.demo.clips import EXAMPLE, write_clips
    from humdex.demo.tunes import demo_tunes, write_songs
    from humdex.indexer.build import build_index
    from humdex.server.serving import private_server
    from humdex.server.settings import Settings

    attended = sys.stdin.isatty() and sys.stdout.isatty() and not no_input
    click.echo(inert(f"Indexing the tunes in {folder / 'songs'}"))
    write_songs(folder / "songs")
    write_clips(folder / "clips")
    build_index(folder / "songs", folder / "index")
    settings = Settings(port=0, http_port=0 if attended and _has_display() else None)
    with private_server(folder / "index", settings, on_notice=click.echo) as server, Client(server.address) as client:
        click.echo(f"Serving {client.info().songs} songs over gRPC at {server.address}\n")
        click.secho(f"Searching for a generated, out-of-tune hum of {demo_tunes()[EXAMPLE.tune].title}", bold=True)
        print_ranking(client.search(folder / "clips" / EXAMPLE.file, limit=5))
        _suggest(folder)
        if attended:
            _hand_over(server.address, server.url)


def _suggest(folder: Path) -> None:
    from humdex.demo.clips import FROM_THE_MIDDLE, TO_A_METRONOME

    index, clips = folder / "index", folder / "clips"
    paper = "--method", "soundcompass", "--bpm", TO_A_METRONOME.tempo_bpm
    suggestions: dict[str, tuple[object, ...]] = {
        "Hum it yourself": ("hum", "--index", index),
        "Hum in a browser, and see the list of tunes": ("serve", index, "--http-port", 8080),
        "Type the notes": ("search", "--notes", "C C G G A A G:2 F F E E D D C:2", "--index", index),
        "Search from the middle of a song": ("search", clips / FROM_THE_MIDDLE.file, "--index", index),
        "Use the SoundCompass method": ("search", clips / TO_A_METRONOME.file, *paper, "--index", index),
        "Measure accuracy": ("eval", index, clips / "queries.tsv"),
        "Put your own MIDI files among the tunes, then": ("index", folder / "songs", index),
    }
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    click.secho("\nWhat to try next", bold=True)
    for purpose, arguments in suggestions.items():
        click.secho(f"  # {purpose}", dim=True)
        click.echo(inert(f"  {join([_program(), *map(str, arguments)])}"))


def _program() -> str:
    """This command as the user must type it: after `make demo` it is not on their PATH."""
    program, on_path = Path(sys.argv[0]).absolute(), shutil.which("humdex")
    if on_path and Path(on_path).resolve().parent == program.resolve().parent:
        return "humdex"
    return str(program.relative_to(Path.cwd()) if Path.cwd() in program.parent.parents else program)


def _has_display() -> bool:
    if sys.platform in ("darwin", "win32"):
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _hand_over(address: str, url: str | None) -> None:
    """Waits for the user only when they have a page or a microphone to use."""
    from humdex.cli import hum
    from humdex.client.devices import has_microphone

    page_is_open = url is not None and webbrowser.open(url)
    if page_is_open:
        click.echo(f"\nThe page is open at {url}")
    if has_microphone() and click.confirm("\nYour turn. Hum one of the tunes here, such as Happy Birthday?", True):
        try:
            click.get_current_context().invoke(hum.command, server=address, free=True)
        except ClientError as error:
            click.echo(inert(str(error)), err=True)
    if page_is_open:
        click.pause("The page works until you press a key here.")
