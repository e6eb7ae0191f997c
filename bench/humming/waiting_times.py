"""How long the commands keep a person waiting: python -m bench.humming.waiting_times INDEX_DIR QUERIES_TSV

Each is the real command, `hum` in a terminal with a virtual microphone. The first row is the yardstick.
"""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from bench.humming.recordings import recordings_command
from bench.humming.terminal import Terminal
from bench.humming.through_microphone import HUMDEX
from bench.humming.virtual_microphone import virtual_microphone
from humdex.evaluation.queries import read_queries
from humdex.server.serving import private_server

HUMMING_SECONDS = 5


def time_hum(clip: Path, address: str) -> dict[str, float]:
    """The waits of one take, in seconds. The microphone is dead until the count-in has ended."""
    with virtual_microphone() as microphone:
        started = time.perf_counter()
        with closing(Terminal([str(HUMDEX), "hum", "--server", address, "--json"], microphone.variables())) as terminal:

            def time_of(text: str) -> float:
                if not terminal.shows(text):
                    raise RuntimeError(f"humdex hum never showed {text!r} for {clip}")
                return time.perf_counter()

            counting = time_of("Counting in")
            waits = {
                "hum, until counting in": counting - started,
                "naming a dead microphone": time_of("muted") - counting,
            }
            time_of("Hum now")
            with microphone.hearing(clip):
                if not terminal.shows('"matches"', HUMMING_SECONDS):
                    pressed = time.perf_counter()
                    terminal.press("\r")
                    waits["Enter, until the final ranking"] = time_of('"matches"') - pressed
    return waits


@recordings_command
def main(index_dir: Path, queries_tsv: Path, every: int) -> None:
    waits: dict[str, list[float]] = defaultdict(list)
    with private_server(index_dir) as server:
        for query in read_queries(queries_tsv)[::every]:
            commands: dict[str, list[str | Path]] = {
                "python -c 'import grpc'": [sys.executable, "-c", "import grpc"],
                "humdex --help": [HUMDEX, "--help"],
                "search --server": [HUMDEX, "search", query.clip, "--server", server.address],
                "search --index": [HUMDEX, "search", query.clip, "--index", index_dir],
            }
            for name, command in commands.items():
                started = time.perf_counter()
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
                waits[name].append(time.perf_counter() - started)
            for name, seconds in time_hum(query.clip, server.address).items():
                waits[name].append(seconds)
    print(f"{'':32} runs  median s  longest s   (load average {os.getloadavg()[0]:.1f})")
    for name, each in waits.items():
        print(f"{name:32} {len(each):4} {statistics.median(each):9.3f} {max(each):10.3f}")


if __name__ == "__main__":
    main()
