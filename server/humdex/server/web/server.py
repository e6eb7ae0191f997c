"""Runs the web page and the HTTP API on the service's event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn

from humdex.server.listening import listen
from humdex.server.service import Service
from humdex.server.settings import Settings
from humdex.server.web.app import create_app
from humdex.server.web.draining_server import DrainingServer


@asynccontextmanager
async def http_server(service: Service, settings: Settings, port: int) -> AsyncIterator[int]:
    """Serves until the block ends, then lets running requests finish. Gives the port."""
    config = uvicorn.Config(
        create_app(service, settings),
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        timeout_graceful_shutdown=settings.grace_seconds,
        ws_max_size=service.limits.clip_bytes,
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        access_log=False,  # the service logs each call, and an address could hold the token
        server_header=False,
    )
    server = DrainingServer(config)
    with listen(settings.host, port, "--http-port") as listener:
        # Connections inherit this. Without it, a response's body waits 40 ms for its header to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            await running
