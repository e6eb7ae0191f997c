"""Runs the HTTP ports on the service's event loop: the page with its API, and the metrics."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import uvicorn
from prometheus_client import make_asgi_app
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from humdex.server.listening import listen
from humdex.server.service import Service
from humdex.server.settings import LAST_ANSWER_SECONDS, Settings
from humdex.server.web.app import create_app
from humdex.server.web.connections import Connection, Connections


def page_server(service: Service, settings: Settings) -> AbstractAsyncContextManager[int]:
    return _app_server(
        create_app(service, settings, "http"), settings, "--http-port", settings.tls_cert, settings.tls_key
    )


def guest_server(service: Service, settings: Settings, key_and_certificate: Path) -> AbstractAsyncContextManager[int]:
    return _app_server(create_app(service, settings, "guest"), settings, "--guest-port", key_and_certificate, None)


def _app_server(
    app: ASGIApp, settings: Settings, port_option: str, certificate: Path | None, key: Path | None
) -> AbstractAsyncContextManager[int]:
    sharing_ports = settings.ports.keys() & {"--http-port", "--guest-port"}
    return _http_server(
        app,
        settings,
        port_option,
        settings.limits.http_connections // len(sharing_ports),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        ws="websockets-sansio",
        ws_max_size=settings.limits.clip_bytes,
        ws_per_message_deflate=False,
    )


def metrics_server(service: Service, settings: Settings) -> AbstractAsyncContextManager[int]:
    exporter = make_asgi_app(service.metrics.registry)

    async def no_body() -> Message:
        return {"type": "http.request"}

    async def app(scope: Scope, _: Receive, send: Send) -> None:
        await asyncio.to_thread(service.metrics.processes.measure, service.workers.process_ids())
        await exporter(scope, no_body, send)  # It would wait for ever for a body that was only promised.

    return _http_server(app, settings, "--metrics-port", settings.limits.metrics_connections, ws="none")


@asynccontextmanager
async def _http_server(
    app: ASGIApp, settings: Settings, port_option: str, most_connections: int, **uvicorn_options: Any
) -> AsyncIterator[int]:
    """Serves until the block ends, then lets running requests finish. Gives the port."""
    connections = Connections(most_connections, settings.limits.idle_seconds)

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        with connections.busy(scope["state"]["connection"]):
            await app(scope, receive, send)

    def protocol_for(connection: Connection) -> H11Protocol:
        return H11Protocol(config, server.server_state, app_state={"connection": connection})

    config = uvicorn.Config(
        handle,
        lifespan="off",
        log_config=None,
        access_log=False,  # the service logs each call, and an address could hold the token
        server_header=False,
        **uvicorn_options,
    )
    config.load()
    server = uvicorn.Server(config)
    with listen(settings, port_option) as listener:
        keeping_date = asyncio.create_task(server.main_loop())  # of the responses' headers
        accepting = asyncio.create_task(connections.accept(listener, protocol_for, config.ssl))
        try:
            yield listener.getsockname()[1]
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])
            listener.close()
            await _let_finish(server, settings.grace_seconds + LAST_ANSWER_SECONDS)
            connections.drop_all()
            keeping_date.cancel()


async def _let_finish(server: uvicorn.Server, seconds: float) -> None:
    """uvicorn's own shutdown would cut WebSockets at once, and with them whoever is humming."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            for protocol in list(server.server_state.connections):
                if isinstance(protocol, H11Protocol):
                    protocol.shutdown()  # closes it once any running request has its answer
            while server.server_state.tasks or _has_unsent_bytes(server):
                await asyncio.sleep(0.02)


def _has_unsent_bytes(server: uvicorn.Server) -> bool:
    for protocol in server.server_state.connections:
        with suppress(AttributeError):  # asyncio's TLS transport drops its buffer when it is closed a second time
            if protocol.transport.get_write_buffer_size():
                return True
    return False
