"""`humdex hum`: finds the song that the user hums into the microphone."""

import signal
import sys
from contextlib import closing, nullcontext
from pathlib import Path

import click
from rich.console import Console

from humdex.cli.hum_screen import Next, Tempo, narrate, review, watch
from humdex.cli.keyboard import keyboard
from humdex.cli.result_table import print_ranking
from humdex.cli.search_options import TEMPO, Number, choose_one, connect, limit_is_given, options_of, search_options
from humdex.cli.terminal_text import inert
from humdex.client import ClientError
from humdex.client.devices import choose_microphone, default_speaker, microphones
from humdex.client.recorder import Recorder
from humdex.client.take import Take, is_poor_hum
from humdex.client.wav_file import save_wav, unused_path
from humdex.v1.search_pb2 import SearchResponse

DEFAULT_TEMPO_BPM = 100
DEFAULT_SECONDS = 30
# At a slow tempo the default stretches, so that soundcompass gets its 16 beats after a late start.
DEFAULT_LEAST_BEATS = 24
# With the slowest count-in, this stays within the server's five minutes.
MOST_SECONDS = 290
WORTH_KEEPING_SECONDS = 0.5


def _list_devices(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        for found in microphones():
            click.echo(inert(f"{found.number:3}  {found.name} ({found.system}){'  default' * found.is_default}"))
        context.exit()


def _check_save(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() != ".wav":
        raise click.BadParameter("The recording is a WAV file, so its name must end in .wav.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {inert(path.parent)}.")
    return path


@click.command("hum")
@click.option("--bpm", type=TEMPO, metavar="N", help=f"The metronome's tempo.  [default: {DEFAULT_TEMPO_BPM}]")
@click.option("--free", is_flag=True, help="Hum at your own pace, with no metronome.")
@click.option("--silent", is_flag=True, help="Show the beat without clicking.")
@click.option(
    "--seconds",
    type=Number(1, MOST_SECONDS),
    metavar="N",
    help=f"Record at most this long after the count-in.  [default: {DEFAULT_SECONDS}]",
)
@click.option(
    "--save",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_check_save,
    metavar="FILE.wav",
    help="Keep the recording. If the name is taken, it becomes FILE-2.wav and so on.",
)
@click.option("--device", metavar="NUMBER|NAME", help="The microphone, by its number or a part of its name.")
@click.option(
    "--list-devices", is_flag=True, is_eager=True, expose_value=False, callback=_list_devices, help="List microphones."
)
@search_options
def command(
    bpm: float | None,
    free: bool,
    silent: bool,
    seconds: float | None,
    save: Path | None,
    device: str | None,
    server: str | None,
    index: Path | None,
    tls: bool,
    tls_ca: Path | None,
    method: str,
    one_per_tune: bool | None,
    where: tuple[str, ...],
    folders: tuple[str, ...],
    limit: int,
    as_json: bool,
) -> None:
    """Hum into the microphone and get the song.

    After one bar of clicks, hum, sing or whistle any part of the tune, in any key. Recording ends when the answer is
    confident, when you fall silent, or on Enter.
    """
    tempo = Tempo(bpm or DEFAULT_TEMPO_BPM, choose_one(bpm=bpm, free=free) == "free", method != "soundcompass")
    if tempo.is_free and not tempo.may_be_free:
        raise click.UsageError("soundcompass needs the metronome: leave out --free.")
    microphone, speaker = choose_microphone(device), None if silent else default_speaker()
    if speaker is None and not (silent or tempo.is_free):
        click.echo("No loudspeaker was found, so the beat is only shown.", err=True)
    console = Console(stderr=True)
    has_screen = console.is_interactive and sys.stderr.isatty()
    has_keys = has_screen and sys.stdin.isatty()
    # Being told to stop must give the terminal back too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with (
        connect(server, index, tls, tls_ca, live=True) as client,
        keyboard() if has_keys else nullcontext() as read_keys,
    ):
        methods = client.info().methods
        if method and method not in methods:
            raise click.BadParameter(f"The server has {inert(', '.join(methods))}.", param_hint="--method")
        options = options_of(method, limit, where, folders, one_per_tune, as_json)
        # Said now, not after the user has hummed.
        if (where or folders) and not client.songs(limit=1, where=where, folders=folders or None).total:
            raise click.ClickException("No song passes --where and --folder.")
        may_repeat = sys.stdout.isatty() and not as_json
        step = Next.AGAIN
        while step is Next.AGAIN:
            tempo_bpm = None if tempo.is_free else tempo.bpm
            most_seconds = seconds or max(DEFAULT_SECONDS, DEFAULT_LEAST_BEATS * 60 / tempo.bpm)
            with closing(Recorder(microphone, speaker, tempo_bpm, most_seconds)) as recorder:
                take = Take(client, recorder, **options)
                step = watch(take, tempo, console, read_keys) if has_screen else narrate(take)
            if step is not Next.RESULT:
                continue
            if save:
                _keep(recorder, unused_path(save))
            try:
                ranking = print_ranking(take.result(), as_json=as_json, every_match=limit_is_given())
            except ClientError as error:
                if not is_poor_hum(error) and not save and recorder.recorded_seconds >= WORTH_KEEPING_SECONDS:
                    _keep(recorder, None)
                if not (is_poor_hum(error) and read_keys and may_repeat):
                    raise
                ranking = SearchResponse()
                message = inert(error)
                click.secho(message[:1].upper() + message[1:], fg="yellow", err=True)
            if read_keys and may_repeat:
                step = review(ranking, client, tempo, console, read_keys)
                click.echo(err=True)


def _keep(recorder: Recorder, path: Path | None) -> None:
    try:
        path = save_wav(recorder.samples(), recorder.sample_rate_hz, recorder.channels, path)
    except OSError as error:
        if path is None:
            raise
        click.echo(inert(f"Cannot write {path}: {error.strerror}."), err=True)
        _keep(recorder, None)
    else:
        click.echo(f"The recording is kept in {inert(path)}", err=True)
