"""Accepts a port's connections, and keeps those that ask for nothing from piling up.

uvicorn would wait for ever for a request's head, and accept until the process ran out of files.
"""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

log = logging.getLogger("humdex")

_ACCEPT_RETRY_SECONDS = 0.1


class Connection(socket.socket):
    """The socket alone stays the same through a TLS handshake, requests and an upgrade to a WebSocket."""

    on_close: Callable[["Connection"], None]

    def close(self) -> None:
        self.on_close(self)
        super().close()


class Connections:
    """A connection is idle whenever none of its requests is being handled, however many bytes it sends meanwhile."""

    def __init__(self, most: int, idle_seconds: float) -> None:
        self._most, self._idle_seconds = most, idle_seconds
        self._open: set[Connection] = set()
        self._idle: dict[Connection, asyncio.TimerHandle] = {}  # the longest idle first
        self._handshakes: set[asyncio.Task[None]] = set()

    async def accept(
        self,
        listener: socket.socket,
        protocol_for: Callable[[Connection], asyncio.Protocol],
        tls: ssl.SSLContext | None,
    ) -> None:
        """Runs until cancelled."""
        loop = asyncio.get_running_loop()

        async def connect(connection: Connection) -> None:
            try:
                # Without this, a response's body waits 40 ms for its header to be acknowledged.
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await loop.connect_accepted_socket(lambda: protocol_for(connection), connection, ssl=tls)
            except OSError:  # The caller left, or does not speak TLS.
                self._drop(connection)

        listener.setblocking(False)
        while True:
            try:
                accepted, _ = await loop.sock_accept(listener)
            except OSError as error:
                log.warning("cannot accept a connection", extra={"fields": {"cause": str(error)}})
                await asyncio.sleep(_ACCEPT_RETRY_SECONDS)
                continue
            if connection := self._admit(accepted):
                self._handshakes.add(handshake := asyncio.create_task(connect(connection)))
                handshake.add_done_callback(self._handshakes.discard)
            await asyncio.sleep(0)  # lets dropped connections close, however many more are waiting

    @contextmanager
    def busy(self, connection: Connection) -> Iterator[None]:
        self._end_idling(connection)
        try:
            yield
        finally:
            self._begin_idling(connection)

    def drop_all(self) -> None:
        for connection in list(self._open):
            self._drop(connection)

    def _admit(self, accepted: socket.socket) -> Connection | None:
        if len(self._open) >= self._most:
            log.warning("too many connections", extra={"fields": {"port": accepted.getsockname()[1]}})
            if not self._idle:
                accepted.close()
                return None
            self._drop(next(iter(self._idle)))
        connection = Connection(fileno=accepted.detach())
        connection.on_close = self._forget
        self._open.add(connection)
        self._begin_idling(connection)
        return connection

    def _begin_idling(self, connection: Connection) -> None:
        self._end_idling(connection)
        if connection in self._open:
            self._idle[connection] = asyncio.get_running_loop().call_later(self._idle_seconds, self._drop, connection)

    def _end_idling(self, connection: Connection) -> None:
        if timer := self._idle.pop(connection, None):
            timer.cancel()

    def _drop(self, connection: Connection) -> None:
        """To whichever protocol has the socket, this looks as if the caller had left, and so it closes the socket."""
        self._forget(connection)
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def _forget(self, connection: Connection) -> None:
        self._open.discard(connection)
        self._end_idling(connection)
