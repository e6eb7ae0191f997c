"""Follows an index when the indexer writes a new generation."""

import asyncio
import logging
from pathlib import Path

from humdex.api.opening import open_searcher
from humdex.indexer.index import current_generation
from humdex.server.service import Service

log = logging.getLogger("humdex")

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5.0  # a copy that is still arriving looks broken, and later is not


async def follow_index(index_dir: Path, service: Service) -> None:
    """Runs until cancelled. Whatever is wrong with a new generation, the old one goes on answering."""
    last_failure: str | None = None
    while True:
        await asyncio.sleep(_RETRY_SECONDS if last_failure else _POLL_SECONDS)
        try:
            if await asyncio.to_thread(current_generation, index_dir) != service.searcher.index.generation:
                service.use(await asyncio.to_thread(open_searcher, index_dir, service.limits, log.info))
                log.info("index loaded", extra={"fields": {"generation": service.searcher.index.generation}})
            last_failure = None
        except Exception as error:
            if repr(error) != last_failure:
                fields = {"generation": service.searcher.index.generation, "cause": str(error)}
                log.warning("the new index cannot be loaded, so the old one is kept", extra={"fields": fields})
            last_failure = repr(error)
        service.metrics.index_stale.set(last_failure is not None)
