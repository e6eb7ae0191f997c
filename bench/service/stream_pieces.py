"""The server's CPU time for the same audio, streamed in pieces of a tenth of a second and in an audio worklet's.

python -m bench.service.stream_pieces INDEX_DIR
"""

import queue
from collections.abc import Sequence
from pathlib import Path

import click
import grpc
from websockets.sync.client import connect

from bench.service.hums import hums
from bench.speed.processes import Server, serving
from humdex.indexer.index import open_index
from humdex.server.encoding import to_json
from humdex.v1 import search_pb2 as pb
from humdex.v1.search_pb2_grpc import SearchServiceStub

RATE_HZ = 48_000
PIECE_SAMPLES = (4800, 128)
CONFIG = pb.StreamSearchRequest(config=pb.StreamConfig(format=pb.PcmFormat(sample_rate_hz=RATE_HZ)))

# Each piece waits for its response, so that the server sees one at a time, as it does from a microphone.


def over_grpc(server: Server, pieces: Sequence[bytes]) -> None:
    messages: queue.SimpleQueue[pb.StreamSearchRequest | None] = queue.SimpleQueue()
    with grpc.insecure_channel(server.address) as channel:
        responses = SearchServiceStub(channel).StreamSearch(filter(None, iter(messages.get, None)))
        messages.put(CONFIG)
        for piece in pieces:
            messages.put(pb.StreamSearchRequest(audio=piece))
            next(responses)
        messages.put(None)
        list(responses)


def over_web_socket(server: Server, pieces: Sequence[bytes]) -> None:
    with connect(server.url.replace("http", "ws") + "/v1/stream", proxy=None) as socket:
        socket.send(to_json(CONFIG).decode())
        for piece in pieces:
            socket.send(piece)
            socket.recv()
        socket.send("")
        list(socket)


@click.command(help=__doc__)
@click.argument("index_dir", type=click.Path(exists=True, path_type=Path))
def main(index_dir: Path) -> None:
    clips = [(32767 * hum.clip(-1, 1)).astype("<i2") for hum in hums(open_index(index_dir), 3, RATE_HZ)]
    audio_seconds = sum(map(len, clips)) / RATE_HZ
    with serving(index_dir, http=True) as server:
        for name, stream in {"gRPC": over_grpc, "WebSocket": over_web_socket}.items():
            for samples in PIECE_SAMPLES:
                before = server.cpu_seconds()
                for clip in clips:
                    stream(server, [clip[start : start + samples].tobytes() for start in range(0, len(clip), samples)])
                cpu_ms = 1000 * (server.cpu_seconds() - before) / audio_seconds
                click.echo(f"{name}, {1000 * samples / RATE_HZ:.1f} ms pieces: {cpu_ms:.0f} ms of CPU a second")


if __name__ == "__main__":
    main()
