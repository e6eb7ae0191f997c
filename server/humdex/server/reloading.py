"""Follows an index when the indexer writes a new generation."""

import asyncio
import logging
import weakref
from pathlib import Path

from humdex.api.opening import open_searcher
from humdex.api.searcher import Searcher
from humdex.indexer.index import current_generation
from humdex.server.freed_memory import return_freed_memory
from humdex.server.service import Service

log = logging.getLogger("humdex")

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5.0  # a copy that is still arriving looks broken, and later is not


async def follow_index(index_dir: Path, service: Service) -> None:
    """Runs until cancelled. Whatever is wrong with a new generation, the old one goes on answering."""
    last_failure: str | None = None
    replaced: list[weakref.ref[Searcher]] = []  # each lives until its last call ends
    while True:
        await asyncio.sleep(_RETRY_SECONDS if last_failure else _POLL_SECONDS)
        if any(searcher() is None for searcher in replaced):
            replaced = [searcher for searcher in replaced if searcher()]
            await asyncio.to_thread(return_freed_memory)
        try:
            if await asyncio.to_thread(current_generation, index_dir) != service.searcher.index.generation:
                earlier = weakref.ref(service.searcher)
                service.use(await asyncio.to_thread(open_searcher, index_dir, service.limits, log.info))
                replaced.append(earlier)
                log.info("index loaded", extra={"fields": {"generation": service.searcher.index.generation}})
            last_failure = None
        except Exception as error:
            if repr(error) != last_failure:
                fields = {"generation": service.searcher.index.generation, "cause": str(error)}
                log.warning("the new index cannot be loaded, so the old one is kept", extra={"fields": fields})
            last_failure = repr(error)
        service.metrics.index_stale.set(last_failure is not None)
