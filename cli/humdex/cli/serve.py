"""`humdex serve`"""

from pathlib import Path
from typing import Any

import click

from humdex.server.json_log import log_to_stderr
from humdex.server.limits import CALLS_PER_WORKER, Limits
from humdex.server.settings import Settings

PORT = click.IntRange(0, 65535)
COUNT = click.IntRange(min=1)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("serve", context_settings={"show_default": True})
@click.argument("index_dir", type=click.Path(path_type=Path), envvar="HUMDEX_INDEX_DIR")
@click.option("--host", default=Settings.host, help="The address to listen on; 0.0.0.0 is every one.")
@click.option("--port", type=PORT, metavar="N", default=Settings.port, help="The gRPC port; 0 takes a free one.")
@click.option("--http-port", type=PORT, metavar="N", help="Serve the web page and the HTTP API on this port.")
@click.option("--http-name", "http_names", metavar="NAME", multiple=True, help="A further host name for the page.")
@click.option("--guests", is_flag=True, help="Print a QR code that takes phones on this network to the page.")
@click.option(
    "--guest-host", metavar="ADDRESS", help="This machine's address on the guests' network, if it has several."
)
@click.option("--guest-port", type=PORT, metavar="N", default=Settings.guest_port, help="The guests' port.")
@click.option("--recordings", type=FOLDER, metavar="SONGS_DIR", help="Let the page play the recordings in this folder.")
@click.option("--metrics-port", type=PORT, metavar="N", help="Serve Prometheus metrics on this port.")
@click.option("--token", help="The bearer token that callers must send. Prefer HUMDEX_TOKEN, which `ps` cannot see.")
@click.option("--allow-no-token", is_flag=True, help="Let anyone who can reach --host search.")
@click.option("--tls-cert", type=FILE, help="A PEM certificate chain. Turns on TLS for gRPC and HTTP.")
@click.option("--tls-key", type=FILE, help="The certificate's PEM key.")
@click.option("--workers", type=COUNT, metavar="N", default=Limits.workers, help="Searches that compute at one time.")
@click.option("--max-searches", type=COUNT, metavar="N", help=f"Open searches.  [default: {CALLS_PER_WORKER} a worker]")
@click.option("--max-streams", type=COUNT, metavar="N", help=f"Open streams.  [default: {CALLS_PER_WORKER} a worker]")
@click.option(
    "--grace-seconds",
    type=click.IntRange(min=0),
    metavar="N",
    default=Settings.grace_seconds,
    help="How long running calls may take to finish after SIGTERM.",
)
@click.option(
    "--log-level",
    type=click.Choice(["info", "warning", "error"], case_sensitive=False),
    help="info gives a JSON line for each request, on standard error.  [default: info; warning with --guests]",
)
def command(
    index_dir: Path,
    workers: int,
    max_searches: int | None,
    max_streams: int | None,
    log_level: str | None,
    **options: Any,
) -> None:
    """Answer searches from the index in INDEX_DIR, and follow it when it is rebuilt."""
    from humdex.server.serving import private_server  # which --help can do without

    calls = CALLS_PER_WORKER * workers
    limits = Limits(workers=workers, searches=max_searches or calls, streams=max_streams or calls)
    settings = Settings(shared=True, processes=True, limits=limits, **options)
    log_to_stderr(log_level or ("warning" if settings.guests else "info"))  # Requests would scroll the QR code away.
    with private_server(index_dir, settings, on_notice=click.echo) as server:
        lines = [
            f"Serving {server.service.workers.info.songs:,} songs. Ctrl-C stops.",
            f"gRPC: {server.address}",
        ]
        lines += [f"Page: {server.url}"] if server.url else []
        lines += [f"Metrics: {server.metrics_url}"] if server.metrics_url else []
        if server.guest_url:
            from humdex.cli.invitation import invitation

            lines += invitation(server.guest_url)
        server.wait(announce=lambda: click.echo("\n".join(lines)))
