"""What threads and processes both offer to the rest of the server."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

from humdex.server.workers.jobs import Answer, Encode, Job

if TYPE_CHECKING:
    from humdex.v1 import search_pb2 as pb

OnNotice = Callable[[str], None]
Feed = Callable[[bytes | None], Awaitable[Answer]]  # takes a stream's next audio, or None at its end


class Workers(ABC):
    """Used from one event loop."""

    @property
    @abstractmethod
    def info(self) -> pb.GetInfoResponse:
        """Of the generation that new calls get, once `refresh` has returned."""

    @abstractmethod
    async def refresh(self, on_notice: OnNotice) -> None:
        """Loads the folder's generation if it is new. Call it often, since it also mends and tidies up."""

    @abstractmethod
    async def run(self, job: Job) -> Answer:
        """If this is cancelled, a job that is waiting is dropped, and one that is running ends at a checkpoint."""

    @abstractmethod
    def stream(self, config: pb.StreamConfig, encode: Encode) -> AbstractAsyncContextManager[Feed]:
        """The stream stays with the generation that it began on."""

    @abstractmethod
    def process_ids(self) -> list[int]:
        """Besides this process's own."""

    @abstractmethod
    def close(self) -> None: ...
