"""A typed client for the search service."""

import threading
import time
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import grpc
from google.protobuf.message import Message

from humdex.client.calls import Calls, Rpc
from humdex.client.connection import Connection
from humdex.v1 import search_pb2 as pb
from humdex.v1.search_pb2_grpc import SearchServiceStub


class Client(Connection, Calls):
    """A connection to a humdex server, which threads may share. Failed calls raise `SearchError`.

    `token` defaults to $HUMDEX_TOKEN. `tls` checks the server against the public authorities, and `tls_ca` against
    the PEM file that it names. Except for `stream`, `timeout_seconds` bounds every call, and those past `max_calls`
    wait their turn. The default is what a server on one core admits.
    """

    def _prepare(self) -> None:
        self._channel = self._open_channel(grpc)
        self._stub = SearchServiceStub(self._channel)
        self._places, self._queue = threading.Semaphore(self._max_calls), threading.Lock()

    def close(self) -> None:
        """Ends the connection, and any call still running on it."""
        self._channel.close()

    def _answer(self, rpc: Rpc, request: Message) -> Any:
        send, deadline = getattr(self._stub, rpc), time.monotonic() + self._timeout_seconds
        with self._queue:  # or a thread that calls in a loop would take its place again before any other woke
            self._places.acquire()
        try:
            with self._retry_rule(deadline) as pause_seconds:
                while True:
                    try:
                        return send(request, timeout=deadline - time.monotonic(), metadata=self._metadata)
                    except grpc.RpcError as error:
                        time.sleep(pause_seconds(error))
        finally:
            self._places.release()

    def _answer_stream(
        self, config: pb.StreamConfig, chunks: Iterable[bytes]
    ) -> Generator[pb.StreamSearchResponse, None, None]:
        failures: list[Exception] = []

        def requests() -> Iterator[pb.StreamSearchRequest]:
            yield pb.StreamSearchRequest(config=config)
            try:
                yield from (pb.StreamSearchRequest(audio=chunk) for chunk in chunks)
            except Exception as failure:  # gRPC would report it as the server's
                failures.append(failure)
                raise

        call = self._stub.StreamSearch(requests(), metadata=self._metadata)
        try:
            yield from call
        except grpc.RpcError as error:
            if failures:
                raise failures[0] from None
            raise self._explained(error) from error
        finally:
            call.cancel()
