"""How many real hums each way of writing a tune loses.

    python -m bench.collection.ways_of_writing SONGS_DIR QUERIES_TSV [KIND]... [--hums 300] [--seed 0]

QUERIES_TSV is a table of pitch tracks, at 31.25 frames a second, of one-line songs in SONGS_DIR. Those songs are
written again in each way, and searched for among other songs of SONGS_DIR.
"""

import csv
import shutil
import tempfile
from pathlib import Path

import click
import numpy as np

from bench.collection.rewriting import WRITERS, midi_of, notes_of
from humdex.api.searcher import Searcher
from humdex.errors.refusal import Refusal
from humdex.formats.parts.melody_choice import melodies_of
from humdex.indexer.build import build_index
from humdex.indexer.index import open_index
from humdex.v1 import search_pb2 as pb

_FRAMES_PER_SECOND = 31.25


def _comes_first(searcher: Searcher, hum: Path, answers: list[str]) -> bool:
    pitch = pb.PitchTrack(semitones=map(float, hum.read_text().split()), frames_per_second=_FRAMES_PER_SECOND)
    try:
        return any(match.song.path in answers for match in searcher.search(pb.SearchRequest(pitch=pitch)).matches[:1])
    except Refusal:
        return False


@click.command()
@click.argument("songs_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("queries_tsv", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("kinds", nargs=-1, type=click.Choice(list(WRITERS)))
@click.option("--hums", default=300)
@click.option("--rivals", default=1000)
@click.option("--seed", default=0)
def main(songs_dir: Path, queries_tsv: Path, kinds: tuple[str, ...], hums: int, rivals: int, seed: int) -> None:
    rows = list(csv.DictReader(queries_tsv.read_text().splitlines(), delimiter="\t"))
    chosen = np.random.default_rng(seed).permutation(len(rows))[:hums]
    queries = [(queries_tsv.parent / rows[row]["query"], rows[row]["answers"].split("|")) for row in chosen]
    names = sorted({name for row in rows for name in row["answers"].split("|")})
    tunes = {name: notes_of(melodies_of((songs_dir / name).read_bytes())[0]) for name in names}

    print("| Written as | Hums that come first | Lost, of those that the plain tune finds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        songs, index = Path(scratch, "songs"), Path(scratch, "index")
        songs.mkdir()
        for rival in sorted(songs_dir.glob("*.mid"))[:rivals]:
            shutil.copy(rival, songs)
        found = {}
        for kind in dict.fromkeys(["plain", *(kinds or WRITERS)]):
            for number, (name, tune) in enumerate(tunes.items()):
                (songs / name).write_bytes(midi_of(WRITERS[kind](tune, np.random.default_rng([seed, number]))))
            build_index(songs, index)
            searcher = Searcher(open_index(index))
            found[kind] = np.array([_comes_first(searcher, *query) for query in queries])
            print(f"| {kind} | {found[kind].mean():.1%} | {1 - found[kind][found['plain']].mean():.1%} |", flush=True)


if __name__ == "__main__":
    main()
