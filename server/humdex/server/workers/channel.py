"""Pickled messages between a server's own processes, over a pair of sockets that has no address."""

import asyncio
import pickle
import socket
import struct
from typing import Any

from humdex.errors import HumdexError

_LENGTH = struct.Struct("Q")


class ProcessGone(HumdexError):
    """The process at the other end has ended, or closed its end."""


def send(end: socket.socket, message: object) -> None:
    try:
        end.sendall(_framed(message))
    except ConnectionError as error:
        raise ProcessGone from error


def receive(end: socket.socket) -> Any:
    """Reads nothing beyond the message, so that the socket itself shows whether another is waiting."""
    (length,) = _LENGTH.unpack(_received_bytes(end, _LENGTH.size))
    return pickle.loads(_received_bytes(end, length))


def _framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


def _received_bytes(end: socket.socket, count: int) -> bytearray:
    data = bytearray(count)
    missing = memoryview(data)
    while missing:
        try:
            arrived = end.recv_into(missing)
        except ConnectionError as error:
            raise ProcessGone from error
        if not arrived:
            raise ProcessGone
        missing = missing[arrived:]
    return data


class Channel:
    """The front's end, which never blocks."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._length: int | None = None  # kept here so that a cancelled `receive` can be taken up again

    @property
    def is_closed(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    def send(self, message: object) -> None:
        if not self.is_closed:
            self._writer.write(_framed(message))

    async def receive(self) -> Any:
        try:
            if self._length is None:
                (self._length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
            data = await self._reader.readexactly(self._length)
        except (asyncio.IncompleteReadError, ConnectionError):
            self.close()
            raise ProcessGone("a process of the server crashed or was killed, perhaps for lack of memory") from None
        self._length = None
        return pickle.loads(data)

    def close(self) -> None:
        self._writer.close()
