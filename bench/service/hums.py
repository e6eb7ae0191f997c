"""Queries for any index, with no recordings needed."""

import numpy as np

from humdex.demo.generated_hum import generate_hum
from humdex.indexer.index import Index
from humdex.music.arrays import Floats


def hums(index: Index, count: int, sample_rate_hz: int) -> list[Floats]:
    """Generated hums of 8 seconds, of melodies spread over the collection."""
    melodies = np.linspace(0, len(index.melodies) - 1, count).astype(int)
    return [generate_hum(index.melodies[m], seed=int(m), seconds=8, sample_rate_hz=sample_rate_hz) for m in melodies]
