"""python -m bench.typed INDEX_DIR [--passages N] [--seed N]

A passage starts at a random note of the likeliest melody of a random song, and only that file counts as right. Each is
searched for again with its song left out, when any likely answer is another version of the tune or a false alarm.
"""

import time
from pathlib import Path

import click
import faiss
import numpy as np

from bench.tables import Row, print_table
from bench.typed.typist import WAYS, Way
from humdex.indexer.index import Index, open_index
from humdex.music.typed_notes import DEFAULT_TEMPO_BPM
from humdex.search import query_forms
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.results import Ranking

_LIKELY = 0.5


def scan_ms() -> float:
    """The yardstick of speed: one exact L1 search over a million 32-dimensional vectors, on one thread."""
    faiss.omp_set_num_threads(1)
    vectors = faiss.IndexFlat(32, faiss.METRIC_L1)
    vectors.add(np.random.default_rng(0).random((1_000_000, 32), np.float32))
    times = []
    for _ in range(15):
        began = time.thread_time()
        vectors.search(np.zeros((1, 32), np.float32), 1)
        times.append(time.thread_time() - began)
    return 1000 * float(np.median(times))


def search(engine: Engine, text: str, allowed: np.ndarray | None = None) -> Ranking:
    return engine.rank(query_forms.from_text(text, DEFAULT_TEMPO_BPM, engine.limits), allowed=allowed)


def measure(index: Index, engine: Engine, way: Way, passages: int, seed: int, yardstick_ms: float) -> Row:
    random, melodies = np.random.default_rng(seed), index.melodies
    likeliest = melodies.first_of_each_song(np.arange(len(melodies)))
    long_enough = likeliest[np.diff(melodies.first_note)[likeliest] >= way.notes]
    ranks, times_ms, right_when_likely, likely_when_absent = [], [], [], []
    for melody in random.choice(long_enough, passages):
        start, song = random.integers(len(melodies[melody]) - way.notes + 1), melodies.song[melody]
        text = way.type_out(melodies[melody][start : start + way.notes], random)
        began = time.thread_time()
        hits = [match.hit for match in search(engine, text).matches]
        times_ms.append(1000 * (time.thread_time() - began))
        rank = next((rank for rank, hit in enumerate(hits, 1) if melodies.song[hit.melody] == song), 0)
        ranks.append(rank or np.inf)
        if hits[0].confidence >= _LIKELY:
            right_when_likely.append(rank > 0 and hits[rank - 1].tune == hits[0].tune)
        likely_when_absent.append(not search(engine, text, np.arange(len(index.songs)) != song).advice)
    return {
        "top-1": float(np.mean(np.array(ranks) <= 1)),
        "top-10": float(np.mean(np.array(ranks) <= 10)),
        "Likely": len(right_when_likely) / passages,
        "Right tune, if likely": float(np.mean(right_when_likely)) if right_when_likely else "",
        "Likely, song left out": float(np.mean(likely_when_absent)),
        "Median ms": float(np.median(times_ms)),
        "Median scans": float(np.median(times_ms)) / yardstick_ms,
        "95th percentile, scans": float(np.percentile(times_ms, 95)) / yardstick_ms,
    }


@click.command(help=__doc__)
@click.argument("index_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--passages", type=click.IntRange(1), default=1000, show_default=True)
@click.option("--seed", type=int, default=1, show_default=True, help="The costs were chosen with 0.")
def main(index_dir: Path, passages: int, seed: int) -> None:
    index, yardstick_ms = open_index(index_dir), scan_ms()
    engine = Engine(index, QueryLimits())
    engine.warm_up()
    began = time.thread_time()
    search(engine, "C C G G A A G")
    print(
        f"{len(index.songs):,} songs, {len(index.melodies.notes):,} notes. A scan takes {yardstick_ms:.1f} ms of CPU,"
    )
    print(f"and the first typed search {1000 * (time.thread_time() - began):.0f} ms.\n")
    print_table(
        {"Typed": name, **measure(index, engine, way, passages, seed, yardstick_ms)} for name, way in WAYS.items()
    )


if __name__ == "__main__":
    main()
