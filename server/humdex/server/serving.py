"""Starts and stops a whole server: for `humdex serve`, for the demo and for tests."""

from __future__ import annotations

import asyncio
import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from humdex.server.freed_memory import return_large_blocks_when_freed
from humdex.server.guests import guest_host
from humdex.server.listening import listen
from humdex.server.settings import Settings
from humdex.server.workers.interface import OnNotice, Workers
from humdex.server.workers.processes import WorkerProcesses

if TYPE_CHECKING:
    from humdex.server.ports import RunningServer


@contextmanager
def private_server(
    index_dir: Path | str, settings: Settings | None = None, on_notice: OnNotice = lambda _: None
) -> Iterator[RunningServer]:
    """Serves in the background, by default on a free loopback port. Running calls finish before the block ends.

    `on_notice` is told if the start will be slow because kernels have to be compiled.
    """
    index_dir, settings = Path(index_dir), settings or Settings(port=0)
    settings.check()
    if settings.guests:
        settings = replace(settings, guest_host=guest_host(settings.guest_host))
    for option in settings.ports:  # found out now, not after a compilation
        listen(settings, option).close()
    return_large_blocks_when_freed()
    workers, running = _workers_for(index_dir, settings, on_notice), AsyncExitStack()
    running.callback(workers.close)
    try:
        from humdex.server.ports import open_ports  # only now, while a template process does its own imports

        yield asyncio.run_coroutine_threadsafe(open_ports(running, workers, settings, on_notice), _loop()).result()
    finally:
        asyncio.run_coroutine_threadsafe(running.aclose(), _loop()).result()


def _workers_for(index_dir: Path, settings: Settings, on_notice: OnNotice) -> Workers:
    # Windows cannot fork, and the system's libraries on macOS do not survive it.
    if settings.processes and sys.platform == "linux":
        return WorkerProcesses(index_dir, settings.limits)
    from humdex.server.workers.threads import WorkerThreads  # and with it the search code, which a front goes without

    return WorkerThreads(index_dir, settings.limits, on_notice)


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """One loop for all of a process's servers, because gRPC cannot share its poller among several."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="humdex-server", daemon=True).start()
    return loop
