"""The collections, clips and queries that the parts of the benchmark share. Each is made when first needed."""

import functools
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.speed.processes import peak_megabytes
from bench.speed.synthetic import write_synthetic
from humdex.client.clip_file import read_clip
from humdex.demo.generated_hum import HUM_RATE_HZ, generate_hum, wav_bytes
from humdex.demo.tunes import write_songs
from humdex.evaluation.queries import LabelledQuery
from humdex.indexer.index import open_index
from humdex.v1.search_pb2 import SearchRequest

CLIP_SECONDS = 4, 15, 60
DEMO, REAL = "demo", "real"


@dataclass
class Workbench:
    """A collection is named DEMO, REAL, or by the size to which synthetic songs fill up the real one."""

    folder: Path
    real_songs: Path
    queries: Sequence[LabelledQuery]
    sizes: Sequence[int]
    repeats: int
    baseline_queries: int
    build_costs: dict[str, tuple[float, float]] = field(default_factory=dict)  # seconds and peak megabytes

    @property
    def collections(self) -> list[str]:
        return [DEMO, REAL, *map(str, self.sizes)]

    def label(self, collection: str) -> str:
        songs = len(open_index(self.index(collection)).songs)
        return f"{songs:,} {collection if collection in (DEMO, REAL) else 'real + synthetic'}"

    def songs(self, collection: str) -> Path:
        if collection == REAL:
            return self.real_songs
        folder, unfinished = self.folder / f"songs-{collection}", self.folder / "unfinished"
        if not folder.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            if collection == DEMO:
                write_songs(unfinished)
            else:
                real = open_index(self.index(REAL))
                shutil.copytree(self.real_songs, unfinished, copy_function=shutil.copyfile)
                unfinished.chmod(0o755)
                write_synthetic(real.melodies, unfinished / "synthetic", max(int(collection) - len(real.songs), 0))
            unfinished.rename(folder)
        return folder

    def index(self, collection: str, *, afresh: bool = False) -> Path:
        """An index from an earlier run is brought up to date, unless `afresh` asks for a whole, timed build."""
        folder = self.folder / f"index-{collection}"
        if afresh and folder.exists():
            shutil.rmtree(folder)
        if afresh or collection not in self.build_costs:
            songs = self.songs(collection)
            began = time.perf_counter()
            megabytes = peak_megabytes("index", songs, folder)
            self.build_costs[collection] = time.perf_counter() - began, megabytes
        return folder

    def clips(self, collection: str, seconds: int) -> list[Path]:
        """`repeats` generated hums, each of a different song that the collection holds. A short song is repeated."""
        source = DEMO if collection == DEMO else REAL
        melodies, paths = open_index(self.index(source)).melodies, []
        for number in range(self.repeats):
            paths.append(path := self.folder / f"clip-{source}-{seconds}s-{number}.wav")
            if not path.exists():
                song = np.random.default_rng(number).integers(melodies.song[-1] + 1)
                hum = generate_hum(melodies[int(np.searchsorted(melodies.song, song))], seed=number, seconds=seconds)
                path.write_bytes(wav_bytes(np.resize(hum, seconds * HUM_RATE_HZ)))
        return paths

    @functools.cached_property
    def requests(self) -> list[SearchRequest]:
        """One for each of `queries`."""
        requests = []
        for query in self.queries:
            with query.clip.open("rb") as file:
                requests.append(read_clip(file, query.name))
            requests[-1].MergeFrom(SearchRequest(tempo_bpm=query.tempo_bpm, limit=20))
        return requests
