"""`Client` for asyncio."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from typing import Any, Self, Unpack, cast

import grpc
from google.protobuf.message import Message

from humdex.client.calls import Rpc, SearchOptions, SelectionOptions, songs_request, stream_config, with_options
from humdex.client.chunks import Chunk, chunk_bytes
from humdex.client.clip_file import Clip, clip_request
from humdex.client.connection import Connection
from humdex.v1 import search_pb2 as pb
from humdex.v1.search_pb2_grpc import SearchServiceStub


class AsyncClient(Connection):
    """Has `Client`'s arguments, calls, results and errors. Cancelling a task cancels its call on the server.

    It may be made before there is an event loop, and serves one loop at a time.
    """

    def _prepare(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends the connection, and any call still running on it."""
        self._is_closed = True
        if self._loop:
            await self._channel.close()

    async def search(
        self, clip: Clip, *, sample_rate_hz: int | None = None, **options: Unpack[SearchOptions]
    ) -> pb.SearchResponse:
        return await self.send(await asyncio.to_thread(clip_request, clip, sample_rate_hz), **options)

    async def search_notes(self, text: str, **options: Unpack[SearchOptions]) -> pb.SearchResponse:
        return await self.send(pb.SearchRequest(notes_text=text), **options)

    async def send(self, request: pb.SearchRequest, **options: Unpack[SearchOptions]) -> pb.SearchResponse:
        return cast(pb.SearchResponse, await self._answer("Search", with_options(request, options)))

    async def melody(self, path: str, melody: int = 0) -> pb.GetMelodyResponse:
        request = pb.GetMelodyRequest(path=path, melody=melody)
        return cast(pb.GetMelodyResponse, await self._answer("GetMelody", request))

    async def songs(
        self, containing: str = "", *, limit: int = 0, offset: int = 0, **options: Unpack[SelectionOptions]
    ) -> pb.ListSongsResponse:
        request = songs_request(containing, limit, offset, options)
        return cast(pb.ListSongsResponse, await self._answer("ListSongs", request))

    async def info(self) -> pb.GetInfoResponse:
        return cast(pb.GetInfoResponse, await self._answer("GetInfo", pb.GetInfoRequest()))

    async def stream(
        self,
        chunks: AsyncIterable[Chunk] | Iterable[Chunk],
        *,
        sample_rate_hz: int,
        channels: int = 1,
        **options: Unpack[SearchOptions],
    ) -> AsyncGenerator[pb.StreamSearchResponse, None]:
        """A plain iterable of chunks is read on another thread, since it may wait for a microphone."""
        config = stream_config(sample_rate_hz, channels, options)
        failures: list[Exception] = []

        async def requests() -> AsyncIterator[pb.StreamSearchRequest]:
            yield pb.StreamSearchRequest(config=config)
            try:
                async for chunk in chunks if isinstance(chunks, AsyncIterable) else _on_another_thread(chunks):
                    yield pb.StreamSearchRequest(audio=chunk_bytes(chunk, channels))
            except Exception as failure:  # gRPC would report it as a cancellation of the caller's task
                failures.append(failure)
                call.cancel()

        call = self._connected().StreamSearch(requests(), metadata=self._metadata)
        try:
            async for response in call:
                yield response
        except grpc.RpcError as error:
            raise self._explained(error) from error
        except asyncio.CancelledError:
            if failures:
                raise failures[0] from None
            raise
        finally:
            call.cancel()

    async def _answer(self, rpc: Rpc, request: Message) -> Any:
        send, deadline = getattr(self._connected(), rpc), time.monotonic() + self._timeout_seconds
        async with self._places:
            with self._retry_rule(deadline) as pause_seconds:
                while True:
                    try:
                        return await send(request, timeout=deadline - time.monotonic(), metadata=self._metadata)
                    except grpc.RpcError as error:
                        await asyncio.sleep(pause_seconds(error))

    def _connected(self) -> Any:
        """The stub. A channel belongs to the loop that it was opened on."""
        if self._is_closed:
            raise ValueError("The client is closed.")
        if self._loop is not asyncio.get_running_loop():
            self._loop, self._channel = asyncio.get_running_loop(), self._open_channel(grpc.aio)
            self._stub, self._places = SearchServiceStub(self._channel), asyncio.Semaphore(self._max_calls)
        return self._stub


async def _on_another_thread(chunks: Iterable[Chunk]) -> AsyncIterator[Chunk]:
    remaining = iter(chunks)
    while (chunk := await asyncio.to_thread(next, remaining, None)) is not None:
        yield chunk
