"""Time `humdex index` as a collection grows: python -m bench.collection.keeping_up SONGS_DIR WORK_DIR

WORK_DIR must not exist. It is left holding two indexes of the whole collection, `grown` and `fresh`,
for comparing with `humdex eval`.
"""

import os
import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

import click

from humdex.indexer.index import open_index
from humdex.indexer.inspection.description import describe_index


def timed_index(label: str, songs: Path, index: Path) -> float:
    program = Path(sysconfig.get_path("scripts"), "humdex")
    before, began = os.times(), time.perf_counter()
    subprocess.run([program, "index", songs, index], check=True, stdout=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - began, os.times()
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{label:<20}{seconds:6.1f} s{cpu_seconds:7.1f} s of CPU", flush=True)
    return seconds


@click.command()
@click.argument("songs_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work_dir", type=click.Path(path_type=Path))
def main(songs_dir: Path, work_dir: Path) -> None:
    work_dir.mkdir(parents=True)
    songs, grown, fresh = work_dir / "songs", work_dir / "grown", work_dir / "fresh"
    files = sorted(path.relative_to(songs_dir) for path in songs_dir.rglob("*") if path.is_file())
    tenth = len(files) // 10
    steps = {"a tenth": files[:tenth], "grown tenfold": files[tenth:-10], "ten added": files[-10:], "unchanged": []}
    seconds = {}
    for label, added in steps.items():
        for file in added:
            (songs / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(songs_dir / file, songs / file)
        seconds[label] = timed_index(label, songs, grown)
    share = seconds["ten added"] / timed_index("fresh", songs, fresh)
    print(f"ten files take {share:.1%} of a fresh build, which is {describe_index(fresh).size_bytes / 1e6:.0f} MB")
    began = time.perf_counter()
    opened = open_index(grown)
    print(f"{'opening':<20}{time.perf_counter() - began:6.2f} s")
    print("the same songs:", list(opened.songs) == list(open_index(fresh).songs))


if __name__ == "__main__":
    main()
