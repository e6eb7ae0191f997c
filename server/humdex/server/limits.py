"""How much one request, and all of them together, may ask of a server."""

import sys
from dataclasses import dataclass

from humdex.music.cores import CORES
from humdex.search.limits import QueryLimits

CALLS_PER_WORKER = 16

if sys.platform == "win32":
    _OPEN_FILES = 16_384  # Windows has no such limit.
else:
    import resource

    # No limit at all is -1 on Linux and 2**63 - 1 on macOS.
    _OPEN_FILES = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] % 2**63, 2**20)
_SPARE_FILES = max(_OPEN_FILES - 64, 32)  # A server holds about 30 before anyone calls.


@dataclass(frozen=True)
class Limits(QueryLimits):
    """The same for gRPC, streams and HTTP."""

    workers: int = CORES  # searches that compute at one time
    searches: int = CALLS_PER_WORKER * CORES  # uploading, waiting or computing: more would only lengthen the wait
    streams: int = CALLS_PER_WORKER * CORES  # counted apart, so that idle streams never take the place of a search
    lookups: int = 64  # open calls of GetMelody, ListSongs and GetInfo
    idle_seconds: float = 15.0  # between the pieces of a stream or an upload, and before an HTTP request's head
    upload_seconds: float = 120.0  # for a whole request: the largest clip at 4.5 Mbit/s
    # Shares of `ulimit -n`, so that no port can starve another. The rest is for the index and the page's files.
    grpc_connections: int = _SPARE_FILES // 2
    http_connections: int = _SPARE_FILES // 4
    metrics_connections: int = _SPARE_FILES // 32
