"""Follows an index when the indexer writes a new generation."""

import asyncio
import logging

from humdex.server.service import Service

log = logging.getLogger("humdex")

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 5.0  # a copy that is still arriving looks broken, and later is not


async def follow_index(service: Service) -> None:
    """Runs until cancelled. Whatever is wrong with a new generation, the old one goes on answering."""
    last_failure: str | None = None
    served = service.workers.info.index_generation
    while True:
        await asyncio.sleep(_RETRY_SECONDS if last_failure else _POLL_SECONDS)
        try:
            await service.workers.refresh(log.info)
            if (info := service.workers.info).index_generation != served:
                served = info.index_generation
                service.metrics.note_index(info)
                log.info("index loaded", extra={"fields": {"generation": served}})
            last_failure = None
        except Exception as error:
            if repr(error) != last_failure:
                fields = {"generation": served, "cause": str(error)}
                log.warning("the new index cannot be loaded, so the old one is kept", extra={"fields": fields})
            last_failure = repr(error)
        service.metrics.index_stale.set(last_failure is not None)
