"""`humdex hum` against `humdex search`: python -m bench.humming.through_microphone INDEX_DIR QUERIES_TSV

Each WAV or FLAC recording is played, in real time, into a virtual microphone when the real command asks for it.
"""

import os
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from google.protobuf.json_format import Parse

from bench.humming.recordings import print_accuracies, rank_in, recordings_command
from bench.humming.virtual_microphone import virtual_microphone
from humdex.evaluation.queries import LabelledQuery, read_queries
from humdex.server.serving import private_server
from humdex.v1.search_pb2 import SearchResponse

HUMDEX = Path(sys.executable).with_name("humdex")
AT_ONCE = 3


def searched(query: LabelledQuery, address: str) -> str:
    """What `humdex search` prints for the file."""
    tempo = ["--bpm", str(query.tempo_bpm)] if query.tempo_bpm else []
    command = [str(HUMDEX), "search", str(query.clip), "--server", address, "--json", *tempo]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout


def hummed(query: LabelledQuery, address: str, *, leaking: bool) -> str:
    """What `humdex hum` prints on hearing the file."""
    tempo = ["--bpm", str(query.tempo_bpm)] if query.tempo_bpm else ["--free"]
    with (
        virtual_microphone() as microphone,
        subprocess.Popen(
            [str(HUMDEX), "hum", "--server", address, "--json", *tempo],
            env={**os.environ, **microphone.variables(leaking=leaking)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        said = ""
        while process.stderr and "Hum now" not in said:
            said += (line := process.stderr.readline())
            if not line:
                raise RuntimeError(f"humdex hum ended before recording: {said}")
        with microphone.hearing(query.clip):
            output, errors = process.communicate()
    if process.returncode:
        print(query.name, errors, file=sys.stderr)
    return output


@recordings_command
def main(index_dir: Path, queries_tsv: Path, every: int) -> None:
    queries = read_queries(queries_tsv)[::every]
    ranks: dict[str, list[float]] = defaultdict(list)
    with private_server(index_dir) as server, ThreadPoolExecutor(AT_ONCE) as pool:
        runs = {
            "humdex search": pool.map(lambda query: searched(query, server.address), queries),
            "humdex hum, headphones": pool.map(lambda query: hummed(query, server.address, leaking=False), queries),
            "humdex hum, clicks leaking": pool.map(lambda query: hummed(query, server.address, leaking=True), queries),
        }
        for condition, outputs in runs.items():
            for query, output in zip(queries, outputs, strict=True):
                ranks[condition].append(rank_in(Parse(output or "{}", SearchResponse()), query))
    print_accuracies(ranks)


if __name__ == "__main__":
    main()
