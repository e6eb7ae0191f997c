"""Opens an index for serving, and follows it when the indexer writes a new generation."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from numba.core import event

from humdex.api.searcher import Searcher
from humdex.indexer.index import current_generation, open_index
from humdex.search.limits import Limits
from humdex.server.service import Service

log = logging.getLogger("humdex")

COMPILING_NOTICE = "Compiling the search code for this machine. This happens once, and takes up to 20 seconds."
_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5.0  # a copy that is still arriving looks broken, and later is not


class _CompileNotice(event.Listener):
    def __init__(self, on_notice: Callable[[str], None]) -> None:
        self._on_notice: Callable[[str], None] | None = on_notice

    def on_start(self, _: object) -> None:
        if self._on_notice:
            self._on_notice(COMPILING_NOTICE)
            self._on_notice = None

    def on_end(self, _: object) -> None:
        pass


def open_searcher(index_dir: Path, limits: Limits, on_notice: Callable[[str], None] = log.info) -> Searcher:
    """A searcher that has already answered a query with every method."""
    with event.install_listener("numba:compile", _CompileNotice(on_notice)):
        searcher = Searcher(open_index(index_dir), limits)
        searcher.warm_up()
    return searcher


async def follow_index(index_dir: Path, service: Service) -> None:
    """Runs until cancelled. Whatever is wrong with a new generation, the old one goes on answering."""
    complaint = None
    while True:
        await asyncio.sleep(_RETRY_SECONDS if complaint else _POLL_SECONDS)
        try:
            if await asyncio.to_thread(current_generation, index_dir) != service.searcher.index.generation:
                service.use(await asyncio.to_thread(open_searcher, index_dir, service.limits))
                log.info("index loaded", extra={"fields": {"generation": service.searcher.index.generation}})
            complaint = None
        except Exception as error:
            if complaint != (complaint := repr(error)):
                fields = {"generation": service.searcher.index.generation, "cause": str(error)}
                log.warning("the new index cannot be loaded, so the old one is kept", extra={"fields": fields})
        service.metrics.index_stale.set(complaint is not None)
