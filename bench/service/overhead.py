"""What serving adds to a search: gRPC, decoding, building the response, the log line and the metrics.

    python -m bench.service.overhead INDEX_DIR

Each query is timed through a real server, and again here with only the pitch tracker and the method. Each timing is
the fastest of its rounds, and the table gives the median over queries.
"""

import argparse
import io
import tempfile
import timeit
from functools import partial
from pathlib import Path

import av
import grpc
import numpy as np

from bench.service.hums import hums
from bench.speed.processes import serving
from humdex.api.opening import open_searcher
from humdex.api.request_query import query_of
from humdex.audio.tracker import PitchTracker
from humdex.music.arrays import Floats
from humdex.search.limits import QueryLimits
from humdex.search.methods.interface import Method
from humdex.search.query import Query
from humdex.v1 import search_pb2 as pb
from humdex.v1.search_pb2_grpc import SearchServiceStub

RATE_HZ = 8000
MATCHES = 10


def flac(samples: Floats) -> bytes:
    frame = av.AudioFrame.from_ndarray((samples[None] * 32767).astype(np.int16), format="s16", layout="mono")
    frame.sample_rate, frame.pts = RATE_HZ, 0
    with av.open(file := io.BytesIO(), "w", format="flac") as output:
        stream = output.add_stream("flac", RATE_HZ, layout="mono")
        stream.codec_context.options = {"frame_size": "4096"}  # as the reference encoder writes
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


def bare_search(method: Method, query: Query) -> None:
    if query.samples is not None:
        tracker = PitchTracker()
        tracker.feed(query.samples)
        tracker.track()
    method.rank(query, MATCHES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("index_dir", type=Path)
    parser.add_argument("--queries", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    searcher = open_searcher(options.index_dir, QueryLimits())
    clips = [pb.SearchRequest(audio_file=flac(hum)) for hum in hums(searcher.index, options.queries, RATE_HZ)]
    tracks = [pb.SearchRequest(pitch=searcher.search(clip).heard) for clip in clips]
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(options.index_dir, log=Path(scratch, "log")) as server,
        grpc.insecure_channel(server.address) as channel,
    ):
        stub = SearchServiceStub(channel)
        for name, requests in (("8 s flac", clips), ("pitch track", tracks)):
            rows = []
            for request in requests:
                bare = partial(bare_search, searcher.methods["align"], query_of(request, QueryLimits()))
                ways = bare, partial(searcher.search, request), partial(stub.Search, request)
                rounds = [[timeit.timeit(way, number=1) for way in ways] for _ in range(options.rounds)]
                bare_ms, local_ms, whole_ms = 1000 * np.min(rounds, axis=0)
                rows.append((whole_ms, whole_ms - bare_ms, local_ms - bare_ms))
            whole_ms, added_ms, local_ms = np.median(rows, axis=0)
            print(f"{name:12}{whole_ms:6.2f} ms, of which serving {added_ms:.2f} (decoding, response {local_ms:.2f})")


if __name__ == "__main__":
    main()
