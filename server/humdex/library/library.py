"""Answers a client's calls from an index in this process."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message import Message

from humdex.api.opening import CompileNotice, open_searcher
from humdex.api.searcher import Searcher
from humdex.api.stream_session import StreamSession
from humdex.client import ClientError, SearchError
from humdex.client.calls import Calls, Rpc
from humdex.errors import HumdexError
from humdex.errors.refusal import Refusal
from humdex.indexer.index import current_generation
from humdex.search.limits import QueryLimits
from humdex.v1 import search_pb2 as pb

_ANSWERS: dict[Rpc, Callable[[Searcher, Any], Message]] = {
    "Search": Searcher.search,
    "GetMelody": Searcher.get_melody,
    "ListSongs": Searcher.list_songs,
    "GetInfo": Searcher.get_info,
}
_RETRY_SECONDS = 5.0  # a copy that is still arriving looks broken, and later is not


class Library(Calls):
    """An index with `Client`'s calls, results and errors. Threads may share it, and each call runs on its caller's.

    A call sees the newest index that can be loaded. `on_notice` is told of a wait because code is compiled.
    Without `warm_up`, opening is quicker, and each call loads the code that it is the first to need.
    """

    def __init__(
        self, index_dir: str | PathLike[str], *, on_notice: Callable[[str], None] = lambda _: None, warm_up: bool = True
    ) -> None:
        self._warm_up, self._notice = warm_up, CompileNotice(on_notice)
        self._index_dir = Path(index_dir).absolute()
        self.address = str(self._index_dir)
        self._reloading = threading.Lock()
        self._next_look = 0.0
        try:
            with self._notice.listening():
                self._searcher: Searcher | None = open_searcher(Path(index_dir), QueryLimits(), warm_up=warm_up)
        except HumdexError as error:
            raise ClientError(str(error)) from error

    def close(self) -> None:
        """Frees the index, once any running calls have finished."""
        with self._reloading:
            self._searcher = None

    def excerpt(self, path: str, start_seconds: float, seconds: float) -> bytes:
        """Gives up to a minute of a recording as a WAV file, from where the collection was when it was indexed."""
        searcher = self._newest()
        with _as_search_errors():
            songs_dir = searcher.index.recordings_dir or Path()  # with no recordings, any path is refused
            return searcher.excerpt(songs_dir, path, start_seconds, seconds, links_may_lead_out=True)

    def _answer(self, rpc: Rpc, request: Message) -> Message:
        with _as_search_errors(), nullcontext() if self._warm_up else self._notice.listening():
            return _ANSWERS[rpc](self._newest(), request)

    def _answer_stream(
        self, config: pb.StreamConfig, chunks: Iterable[bytes]
    ) -> Generator[pb.StreamSearchResponse, None, None]:
        with _as_search_errors():
            session = StreamSession(self._newest(), config)
            for chunk in chunks:
                yield session.feed(chunk)
            yield session.finish()

    def _newest(self) -> Searcher:
        with self._reloading:
            if self._searcher is None:
                raise ValueError("The library is closed.")
            try:
                is_due = time.monotonic() >= self._next_look
                if is_due and current_generation(self._index_dir) != self._searcher.index.generation:
                    self._searcher = open_searcher(self._index_dir, QueryLimits(), warm_up=self._warm_up)
            except (HumdexError, OSError) as error:
                self._next_look = time.monotonic() + _RETRY_SECONDS
                logging.getLogger("humdex").warning("The new index cannot be loaded, so the old one is kept: %s", error)
            return self._searcher


@contextmanager
def _as_search_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise SearchError(str(refusal), grpc.StatusCode[refusal.reason.kind.name], refusal.reason.name) from None
