"""The options that `search`, `hum` and `songs` share, and the connection that they describe."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from humdex.client import Client
from humdex.client.calls import Calls, SearchOptions
from humdex.client.connection import DEFAULT_ADDRESS, Remedies
from humdex.music.tempo import FASTEST_BPM, SLOWEST_BPM

Callback = TypeVar("Callback", bound=Callable[..., None])


class Number(click.FloatRange):
    """A number within a range. click's own range lets "nan" through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def valid_text(text: str) -> str:
    """Replaces the bytes of an argument that are not text, which protobuf and gRPC cannot carry."""
    return text.encode(errors="replace").decode()


class _Whole(click.types.StringParamType):
    """A value of an option that may be repeated. click would split one from the environment at its spaces."""

    envvar_list_splitter = "\n"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return valid_text(value)


TEMPO = Number(SLOWEST_BPM, FASTEST_BPM)


def limit_option(default_words: str) -> Callable[[Callback], Callback]:
    return click.option(
        "--limit",
        type=click.IntRange(1, 2**31 - 1),
        default=10,
        metavar="N",
        help=f"Songs to list.  [default: {default_words}]",
    )


_COLLECTION_OPTIONS = [
    click.option(
        "--server", type=valid_text, metavar="HOST:PORT", help=f"The server to ask.  [default: {DEFAULT_ADDRESS}]"
    ),
    click.option(
        "--index", type=click.Path(path_type=Path), metavar="INDEX_DIR", help="Search this index, with no server."
    ),
    click.option("--tls", is_flag=True, help="Reach the server over TLS. HUMDEX_TOKEN holds its token, if any."),
    click.option(
        "--tls-ca",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Use TLS, and trust the certificate or authority in this PEM file.",
    ),
    click.option(
        "--where",
        type=_Whole(),
        multiple=True,
        metavar="COLUMN=VALUE",
        help="Only songs with this value in a column of songs.csv. May be repeated.",
    ),
    click.option(
        "--folder",
        "folders",
        type=_Whole(),
        multiple=True,
        metavar="PATH",
        help="Only songs in this folder. May be repeated.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the response as JSON, and nothing else."),
]
_SEARCH_OPTIONS = [
    limit_option("up to 10, without those that have no chance"),
    click.option(
        "--method",
        type=valid_text,
        default="",
        metavar="NAME",
        help="align (default), soundcompass, edit-distance or ngram.",
    ),
    click.option(
        "--one-per-tune/--every-version",
        default=None,
        help="Give a tune one row that lists its versions, or each file a row.  [default: one, except with --json]",
    ),
]


def collection_options(callback: Callback) -> Callback:
    """Adds server, index, tls, tls_ca, where, folders and as_json to a command."""
    for option in reversed(_COLLECTION_OPTIONS):
        callback = option(callback)
    return callback


def search_options(callback: Callback) -> Callback:
    """Adds `collection_options`, limit, method and one_per_tune to a command."""
    for option in reversed(_SEARCH_OPTIONS):
        callback = option(callback)
    return collection_options(callback)


def options_of(
    method: str, limit: int, where: tuple[str, ...], folders: tuple[str, ...], one_per_tune: bool | None, as_json: bool
) -> SearchOptions:
    """A program that reads JSON gets what the API gives, unless it asks for more."""
    folds = not as_json if one_per_tune is None else one_per_tune
    return SearchOptions(method=method, limit=limit, where=where, folders=folders or None, one_per_tune=folds)


def limit_is_given() -> bool:
    """Whether the user asked for a number of songs, on the command line or in the environment."""
    return click.get_current_context().get_parameter_source("limit") not in (None, click.core.ParameterSource.DEFAULT)


def choose_one(**values: object) -> str | None:
    """Names the option that is set, of several that exclude each other. The command line beats the environment."""
    context = click.get_current_context()
    given = [name for name, value in values.items() if value]
    typed = [name for name in given if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE]
    chosen = typed or given
    if len(chosen) > 1:
        raise click.UsageError(f"Give either --{chosen[0]} or --{chosen[1]}, not both.")
    return chosen[0] if chosen else None


class _CommandLineClient(Client):
    remedies = Remedies("--tls-ca FILE", "add --tls", "leave out --tls and --tls-ca", "use --index INDEX_DIR")


def connect(server: str | None, index: Path | None, tls: bool, tls_ca: Path | None, *, live: bool = False) -> Calls:
    """A client of the named server, or the index itself. A `live` search cannot wait for code to load."""
    if choose_one(server=server, index=index) == "index" and index:
        from humdex.library import Library

        return Library(index, on_notice=lambda notice: click.echo(notice, err=True), warm_up=live)
    return _CommandLineClient(server or DEFAULT_ADDRESS, tls=tls, tls_ca=tls_ca)
