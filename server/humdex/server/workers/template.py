"""The front's hold on the template process."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from humdex.search.limits import QueryLimits
from humdex.server.workers.channel import Channel, ProcessGone
from humdex.server.workers.interface import OnNotice
from humdex.server.workers.worker import Greeting, Worker

# A search is too small to share among cores, and a pool of threads would not survive a fork.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class Load(NamedTuple):
    """Has the template follow the folder, and asks for a worker only if that is not the generation being served."""

    index_dir: Path
    limits: QueryLimits
    served_generation: str


class Template:
    """Each request comes with a socket of its own, which becomes the new worker's."""

    def __init__(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "humdex.server.workers"],  # -P imports nothing from the current folder
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={**os.environ, **_ONE_THREAD},
                process_group=0,  # which Ctrl-C does not reach
            )
        self.pid = self._process.pid

    @property
    def is_gone(self) -> bool:
        return self._process.poll() is not None

    async def new_worker(self, load: Load | None = None, on_notice: OnNotice = lambda _: None) -> Worker | None:
        """Raises whatever kept the index from being loaded, or the worker from being forked."""
        ours, theirs = socket.socketpair()
        with theirs:
            channel = Channel(*await asyncio.open_connection(sock=ours))
            try:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            except OSError as error:
                channel.close()
                raise ProcessGone("the process that holds the index has ended") from error
        try:
            channel.send(load)
            while isinstance(reply := await channel.receive(), str):
                on_notice(reply)
            if isinstance(reply, Exception):
                raise reply
        except BaseException:
            channel.close()
            raise
        if isinstance(reply, Greeting):
            return Worker(channel, reply)
        channel.close()
        return None

    def close(self) -> None:
        """A template that is still running takes its workers with it."""
        self._control.close()
        if not self.is_gone:
            os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()
