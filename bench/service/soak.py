"""Many callers mix good queries, bad ones and abandoned streams, while the index is rebuilt again and again
and workers are killed.

    python -m bench.service.soak SONGS_DIR [--seconds 600] [--callers 32]

It works on a copy of the songs. It exits 1 if the server dies or logs a fault, if any answer differs from the idle
server's, if a killed worker costs more than one call, if no new index was picked up, if memory grows, or if any of the
server's processes outlives it.
"""

import argparse
import json
import random
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import grpc
import numpy as np
import psutil

from bench.service.hums import hums
from bench.speed.processes import Server, has_ended, run, serving
from humdex.demo.generated_hum import wav_bytes
from humdex.formats.midi.writer import melody_to_midi
from humdex.indexer.index import open_index
from humdex.music.typed_notes import parse_notes
from humdex.v1 import search_pb2 as pb
from humdex.v1.search_pb2_grpc import SearchServiceStub

RATE_HZ = 16000
REBUILD_PAUSE_SECONDS = 5
KILL_PAUSE_SECONDS = 7
LOST = "lost with a killed worker"
MOST_GROWTH = 1.1  # of resident memory, from the run's second quarter to its last
BAD_REQUESTS = [
    pb.SearchRequest(),
    pb.SearchRequest(audio_file=b"not audio" * 9999),
    pb.SearchRequest(audio_file=wav_bytes(np.zeros(5 * RATE_HZ, np.float32))),
    pb.SearchRequest(midi_file=b"MThd" + bytes(50)),
    pb.SearchRequest(notes_text="C4 X4"),
    pb.SearchRequest(pitch=pb.PitchTrack(semitones=[float("nan")] * 400, frames_per_second=50)),
    pb.SearchRequest(notes_text="C4 D4 E4 F4 G4", tempo_bpm=999),
]


def answer(stub: SearchServiceStub, request: pb.SearchRequest, timeout_seconds: float = 60) -> object:
    try:
        matches = stub.Search(request, timeout=timeout_seconds).matches
    except grpc.RpcError as error:
        return error.code()
    # The process that compiles a kernel may round the last digit otherwise than those that load it from the cache.
    return [(match.song.path, round(match.confidence, 3)) for match in matches]


@dataclass
class Caller:
    """`good` and `bad` pair each request with the idle server's answer."""

    good: list[tuple[pb.SearchRequest, object]]
    bad: list[tuple[pb.SearchRequest, object]]
    pcm: bytes
    dice: random.Random
    outcomes: Counter[str] = field(default_factory=Counter)
    search_seconds: list[float] = field(default_factory=list)

    def run(self, address: str, done: threading.Event) -> None:
        with grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
            stub = SearchServiceStub(channel)
            while not done.is_set():
                act = self.dice.choices([self.search, self.err, self.give_up, self.abandon_stream], [14, 3, 1, 2])[0]
                self.outcomes[act(stub)] += 1

    def search(self, stub: SearchServiceStub) -> str:
        began, (request, expected) = time.perf_counter(), self.dice.choice(self.good)
        outcome = self._judge(answer(stub, request), expected, "answered as when idle")
        self.search_seconds.append(time.perf_counter() - began)
        return outcome

    def err(self, stub: SearchServiceStub) -> str:
        request, expected = self.dice.choice(self.bad)
        return self._judge(answer(stub, request), expected, "refused as when idle")

    def give_up(self, stub: SearchServiceStub) -> str:
        request, expected = self.dice.choice(self.good)
        got = answer(stub, request, timeout_seconds=self.dice.uniform(0.001, 0.05))
        expired = got in (grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)
        return "expired" if expired else self._judge(got, expected, "answered as when idle")

    def abandon_stream(self, stub: SearchServiceStub) -> str:
        gone, pieces = threading.Event(), self.dice.randint(1, 8)

        def messages() -> Iterator[pb.StreamSearchRequest]:
            yield pb.StreamSearchRequest(config=pb.StreamConfig(format=pb.PcmFormat(sample_rate_hz=RATE_HZ)))
            for piece in range(pieces):
                yield pb.StreamSearchRequest(audio=self.pcm[piece * RATE_HZ : (piece + 1) * RATE_HZ])
            gone.wait()

        responses = stub.StreamSearch(messages(), timeout=60)
        try:
            for _ in range(self.dice.randint(0, pieces)):
                next(responses)
            return "stream abandoned"
        except grpc.RpcError as error:
            return self._judge(error.code(), None, "")
        finally:
            responses.cancel()
            gone.set()

    def _judge(self, got: object, expected: object, success: str) -> str:
        if got == grpc.StatusCode.RESOURCE_EXHAUSTED:
            time.sleep(0.05)
            return "told to retry"
        if got == grpc.StatusCode.INTERNAL:
            return LOST
        if got == expected:
            return success
        return f"WRONG: {got.name if isinstance(got, grpc.StatusCode) else 'another ranking'}"


def rebuild(songs: Path, index: Path) -> None:
    """Only the title of one added song changes, so every generation must give the same answers."""
    melody = parse_notes("C4 F#4 C5 F#5 C3 B4 C#4 A#4 " * 3)
    (songs / "soak.mid").write_bytes(melody_to_midi(melody, title=f"Soak {time.time_ns()}"))
    run("index", songs, index)


def keep_rebuilding(songs: Path, index: Path, done: threading.Event) -> None:
    while not done.wait(REBUILD_PAUSE_SECONDS):
        rebuild(songs, index)


def keep_killing(server: Server, done: threading.Event) -> int:
    """Gives the number of workers killed."""
    dice, killed = random.Random(0), 0
    while not done.wait(KILL_PAUSE_SECONDS):
        if workers := server.family[2:]:  # after the front and the template
            with suppress(psutil.NoSuchProcess):
                dice.choice(workers).kill()
                killed += 1
    return killed


def is_unexpected(line: dict[str, str]) -> bool:
    is_of_a_kill = line["event"] == "a worker crashed or was killed" or "ProcessGone" in line.get("traceback", "")
    return line.get("level") != "info" and not is_of_a_kill


def soak(songs: Path, index: Path, log: Path, seconds: int, caller_count: int) -> list[str]:
    """Prints the figures and returns the faults."""
    rebuild(songs, index)
    clips, done, resident_mb = hums(open_index(index), 30, RATE_HZ), threading.Event(), []
    with serving(index, log=log) as server, ThreadPoolExecutor(caller_count + 2) as pool:
        with grpc.insecure_channel(server.address) as channel:
            stub = SearchServiceStub(channel)
            requests = [pb.SearchRequest(audio_file=wav_bytes(clip)) for clip in clips]
            requests += [pb.SearchRequest(pitch=stub.Search(request).heard) for request in requests]
            good, bad = ([(request, answer(stub, request)) for request in kind] for kind in (requests, BAD_REQUESTS))
        pcm = (clips[0] * 32767).astype("<i2").tobytes()
        callers = [Caller(good, bad, pcm, random.Random(seed)) for seed in range(caller_count)]
        jobs = [pool.submit(caller.run, server.address, done) for caller in callers]
        jobs.append(pool.submit(keep_rebuilding, songs, index, done))
        killing = pool.submit(keep_killing, server, done)
        try:
            for _ in range(seconds):
                time.sleep(1)
                resident_mb.append(server.resident_megabytes())
        finally:
            done.set()
        for job in jobs:
            job.result()
        family = server.family
    time.sleep(1)

    outcomes = sum((caller.outcomes for caller in callers), Counter[str]())
    p50, p99 = 1000 * np.percentile([time for caller in callers for time in caller.search_seconds], [50, 99])
    quarters = [float(np.median(quarter)) for quarter in np.array_split(resident_mb, 4)]
    lines = [json.loads(line) if line.startswith("{") else {"event": line} for line in log.read_text().splitlines()]
    reloads = sum(line["event"] == "index loaded" for line in lines)
    for outcome, count in outcomes.most_common():
        print(f"{count:9,}  {outcome}")
    print(f"{outcomes.total() / seconds:.0f} calls a second; searches p50 {p50:.0f} ms, p99 {p99:.0f} ms")
    print(f"{reloads} new generations picked up, {killing.result()} workers killed")
    print(f"MB (the sum of PSS) by quarter: {', '.join(f'{mb:.0f}' for mb in quarters)}; peak {max(resident_mb):.0f}")
    return [
        *(outcome for outcome in outcomes if outcome.startswith("WRONG")),
        *[f"logged: {line}" for line in lines if is_unexpected(line)][:5],
        *(["more calls were lost than workers were killed"] if outcomes[LOST] > killing.result() else []),
        *(f"process {process.pid} outlived the server" for process in family if not has_ended(process)),
        *([] if reloads else ["no new index was picked up"]),
        *(["memory grew"] if quarters[3] > MOST_GROWTH * quarters[1] else []),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("songs_dir", type=Path)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--callers", type=int, default=32)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        songs = shutil.copytree(options.songs_dir, Path(scratch, "songs"))
        faults = soak(songs, Path(scratch, "index"), Path(scratch, "log"), options.seconds, options.callers)
    raise SystemExit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
