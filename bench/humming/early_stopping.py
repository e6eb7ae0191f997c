"""What stopping early costs and saves: python -m bench.humming.early_stopping INDEX_DIR QUERIES_TSV

Each recording goes through StreamSearch as fast as the server answers, and is cut off where the server says stop.
"""

import queue
import statistics
from collections import Counter
from pathlib import Path

import numpy as np

from bench.humming.recordings import int16_bytes, print_accuracies, rank_in, recordings_command, samples_of
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.client import Client, SearchError
from humdex.client.take import is_poor_hum
from humdex.evaluation.queries import read_queries
from humdex.server.serving import private_server
from humdex.v1 import search_pb2 as pb

CHUNK_BYTES = 2 * SAMPLE_RATE_HZ // 10


def stream_until_stopped(
    client: Client, audio: bytes, tempo_bpm: float | None
) -> tuple[pb.StreamSearchResponse, pb.StopReason.ValueType]:
    """The final response, and why the audio was cut off, if it was. A chunk is sent once the last is answered."""
    chunks = (audio[start : start + CHUNK_BYTES] for start in range(0, len(audio), CHUNK_BYTES))
    outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    outbox.put(next(chunks))
    reason = pb.STOP_REASON_UNSPECIFIED
    for response in client.stream(iter(outbox.get, b""), sample_rate_hz=SAMPLE_RATE_HZ, tempo_bpm=tempo_bpm):
        reason = reason if response.final else response.stop
        outbox.put(b"" if reason else next(chunks, b""))
    return response, reason


@recordings_command
def main(index_dir: Path, queries_tsv: Path, every: int) -> None:
    ranks: dict[str, list[float]] = {"whole recording": [], "stopped by the server": []}
    reasons: Counter[str] = Counter()
    whole_seconds, needed_seconds, confident_seconds = [], [], []
    with private_server(index_dir) as server, Client(server.address) as client:
        for query in read_queries(queries_tsv)[::every]:
            samples = samples_of(query)
            pcm = pb.Pcm(format=pb.PcmFormat(sample_rate_hz=SAMPLE_RATE_HZ), data=int16_bytes(samples))
            whole, final = pb.SearchResponse(), pb.StreamSearchResponse()
            try:
                whole = client.send(pb.SearchRequest(pcm=pcm), tempo_bpm=query.tempo_bpm)
                final, reason = stream_until_stopped(client, pcm.data, query.tempo_bpm)
            except SearchError as error:
                if not is_poor_hum(error):
                    raise
                reasons["refused"] += 1
            else:
                reasons[pb.StopReason.Name(reason).removeprefix("STOP_REASON_").lower() if reason else "ran out"] += 1
                first_note_seconds = np.flatnonzero(whole.heard.semitones)[0] / whole.heard.frames_per_second
                whole_seconds.append(len(samples) / SAMPLE_RATE_HZ - first_note_seconds)
                needed_seconds.append(final.received_seconds - first_note_seconds)
                if reason == pb.STOP_REASON_CONFIDENT:
                    confident_seconds.append(needed_seconds[-1])
            ranks["whole recording"].append(rank_in(whole, query))
            ranks["stopped by the server"].append(rank_in(final.ranking, query))
    print_accuracies(ranks)
    print("Ended by:", ", ".join(f"{reason} {count}" for reason, count in reasons.most_common()))
    for name, seconds in (("whole", whole_seconds), ("needed", needed_seconds), ("when confident", confident_seconds)):
        if seconds:
            print(f"Median humming from the first note, {name}: {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
