"""How much one request, and all of them together, may ask of a server."""

from dataclasses import dataclass

from humdex.music.cores import CORES
from humdex.search.limits import QueryLimits

CALLS_PER_WORKER = 16


@dataclass(frozen=True)
class Limits(QueryLimits):
    """The same for gRPC, streams and HTTP."""

    workers: int = CORES  # searches that compute at one time
    searches: int = CALLS_PER_WORKER * CORES  # uploading, waiting or computing: more would only lengthen the wait
    streams: int = CALLS_PER_WORKER * CORES  # counted apart, so that idle streams never take the place of a search
    lookups: int = 64  # open calls of GetMelody, ListSongs and GetInfo
    idle_seconds: float = 15.0  # between the messages of a stream
    upload_seconds: float = 120.0  # for a whole request: the largest clip at 4.5 Mbit/s
