"""The `humdex` command: finds the subcommand, reads options from the environment and turns errors into messages."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections import Counter
from typing import Any

import click

from humdex.cli.terminal_text import inert
from humdex.errors import HumdexError

# The summaries live here so that `humdex --help` imports no subcommand.
SUBCOMMANDS = {
    "demo": "Try humdex on the bundled tunes.",
    "index": "Index a folder of recordings, MIDI files and scores, or pick up its changes.",
    "serve": "Answer searches over gRPC, and on a web page if asked.",
    "hum": "Hum into the microphone and get the song.",
    "search": "Find the song in a recording, a MIDI file, a score or typed notes.",
    "songs": "Find songs by words of their title, artist or lyrics.",
    "melody": "Show what is taken as the melody of a recording, MIDI file or score.",
    "info": "Describe an index.",
    "eval": "Measure accuracy and speed on labelled queries.",
}

EXIT_INTERRUPTED = 130


class Humdex(click.Group):
    """Imports a subcommand only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = importlib.import_module(f"humdex.cli.{cmd_name}").command
        for option in command.params:
            if isinstance(option, click.Option) and option.envvar is None:
                option.envvar = "HUMDEX_" + max(option.opts, key=len).lstrip("-").replace("-", "_").upper()
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeated_options(command, arguments)
        return name, command, arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUBCOMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo(err=True)
            ctx.exit(EXIT_INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone.
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
            raise click.ClickException(inert(message)) from error
        except HumdexError as error:
            raise click.ClickException(inert(str(error))) from error


def _refuse_repeated_options(command: click.Command, arguments: list[str]) -> None:
    """click would keep the last value, and silently drop the others."""
    *_, given = command.make_parser(click.Context(command, resilient_parsing=True)).parse_args(list(arguments))
    for option, count in Counter(given).items():
        if count > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
            raise click.UsageError(f"{max(option.opts, key=len)} takes one value, but was given {count} times.")


@click.group(
    "humdex",
    cls=Humdex,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Every option can also come from the environment: --http-port is HUMDEX_HTTP_PORT.",
)
@click.version_option(package_name="humdex")
def humdex() -> None:
    """Hum a tune, get the song."""


def main() -> None:
    """Runs the command line."""
    # gRPC's own log would repeat, at length, what the one-line errors say.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # numba loads SciPy if it is installed, which takes 15 MB. No kernel uses it.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    # Python's last collections would walk all of numba's objects, for a fifth of a short command's time.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A title that the console's encoding lacks must not cost the user the whole result.
        sys.stdout.reconfigure(errors="backslashreplace")
    humdex()
