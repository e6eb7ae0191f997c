"""Starts and stops a whole server: for `humdex serve`, for the demo and for tests."""

import asyncio
import functools
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from humdex.api.opening import open_searcher
from humdex.server.freed_memory import return_freed_memory, return_large_blocks_when_freed
from humdex.server.grpc.server import grpc_server
from humdex.server.listening import joined, listen
from humdex.server.reloading import follow_index
from humdex.server.service import Service
from humdex.server.settings import Settings
from humdex.server.web.server import metrics_server, page_server

_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class RunningServer:
    """Where this machine reaches the server."""

    address: str
    url: str | None
    metrics_url: str | None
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


@contextmanager
def private_server(
    index_dir: Path | str, settings: Settings | None = None, on_notice: Callable[[str], None] = lambda _: None
) -> Iterator[RunningServer]:
    """Serves in the background, by default on a free loopback port. Running calls finish before the block ends.

    `on_notice` is told if the start will be slow because kernels have to be compiled.
    """
    index_dir, settings = Path(index_dir), settings or Settings(port=0)
    settings.check()
    ports = {"--port": settings.port, "--http-port": settings.http_port, "--metrics-port": settings.metrics_port}
    for option, port in ports.items():
        if port is not None:  # found out now, not after a compilation
            listen(settings.host, port, option).close()
    # For the whole process. A search's matrices are small, and other cores are better spent on other searches.
    threadpool_limits(1, "blas")
    return_large_blocks_when_freed()
    service = Service(open_searcher(index_dir, settings.limits, on_notice), settings.limits, settings.token)
    return_freed_memory()
    running = AsyncExitStack()
    try:
        yield asyncio.run_coroutine_threadsafe(_start(running, index_dir, service, settings), _loop()).result()
    finally:
        asyncio.run_coroutine_threadsafe(running.aclose(), _loop()).result()


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for all of a process's servers, because gRPC cannot share its poller among several."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="humdex-server", daemon=True).start()
    return loop


async def _start(running: AsyncExitStack, index_dir: Path, service: Service, settings: Settings) -> RunningServer:
    host = _WILDCARDS.get(settings.host, settings.host)
    url = metrics_url = None
    running.callback(service.close)
    running.callback(asyncio.create_task(follow_index(index_dir, service)).cancel)
    if settings.metrics_port is not None:
        metrics_port = await running.enter_async_context(metrics_server(service, settings, settings.metrics_port))
        metrics_url = f"http://{joined(host, metrics_port)}/metrics"

    faces: list[AbstractAsyncContextManager[int]] = []

    async def open_face(face: AbstractAsyncContextManager[int]) -> str:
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
        url = f"{scheme}://{await open_face(page_server(service, settings, settings.http_port))}"
    return RunningServer(await open_face(grpc_server(service, settings)), url, metrics_url, service)
