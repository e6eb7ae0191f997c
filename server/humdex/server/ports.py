"""Opens a server's ports, and closes them together."""

import asyncio
import signal
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass

from humdex.server.grpc.server import grpc_server
from humdex.server.listening import joined
from humdex.server.reloading import follow_index
from humdex.server.service import Service
from humdex.server.settings import Settings
from humdex.server.workers.interface import OnNotice, Workers

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class RunningServer:
    """Where this machine reaches the server."""

    address: str
    url: str | None
    metrics_url: str | None
    guest_url: str | None  # with its token
    service: Service

    def wait(self, announce: Callable[[], None] = lambda: None) -> None:
        """Blocks the main thread until Ctrl-C or SIGTERM. `announce` runs once either would be handled."""
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with suppress(KeyboardInterrupt):
                announce()
                while True:
                    time.sleep(0.2)  # A signal that lands on another thread does not end a sleep.
        finally:
            signal.signal(signal.SIGTERM, before)


async def open_ports(
    running: AsyncExitStack, workers: Workers, settings: Settings, on_notice: OnNotice
) -> RunningServer:
    """Once the workers have their index. They stay open for as long as `running` does."""
    if settings.ports.keys() != {"--port"}:  # A server with only gRPC is spared the time and memory.
        from humdex.server.web.server import guest_server, metrics_server, page_server
    await workers.refresh(on_notice)
    service = Service(workers, settings)
    host = _WILDCARDS.get(settings.host, settings.host)
    url = metrics_url = guest_url = None
    running.callback(asyncio.create_task(follow_index(service)).cancel)
    if settings.metrics_port is not None:
        metrics_port = await running.enter_async_context(metrics_server(service, settings))
        metrics_url = f"http://{joined(host, metrics_port)}/metrics"

    faces: list[AbstractAsyncContextManager[int]] = []

    async def open_face(face: AbstractAsyncContextManager[int], host: str = host) -> str:
        port = await face.__aenter__()
        faces.append(face)
        return joined(host, port)

    async def close_faces_together() -> None:
        grace = asyncio.get_running_loop().call_later(settings.grace_seconds, service.refuse_open_calls)
        await asyncio.gather(*(face.__aexit__(None, None, None) for face in faces))
        grace.cancel()

    running.push_async_callback(close_faces_together)
    if settings.http_port is not None:
        scheme = "https" if settings.tls_cert else "http"
        url = f"{scheme}://{await open_face(page_server(service, settings))}"
    if settings.guest_host is not None:
        from humdex.server.web.certificate import self_signed

        with self_signed(settings.guest_host) as key_and_certificate:
            address = await open_face(guest_server(service, settings, key_and_certificate), settings.guest_host)
        guest_url = f"https://{address}/#token={service.token_for('guest')}"
    return RunningServer(await open_face(grpc_server(service, settings)), url, metrics_url, guest_url, service)
