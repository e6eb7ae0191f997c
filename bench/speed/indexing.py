"""What `humdex index` costs, start-up included."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from bench.speed.processes import cost_of
from bench.tables import Row
from humdex.audio.decoding import decode_file
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.demo.generated_hum import wav_bytes
from humdex.indexer.index import open_index
from humdex.indexer.inspection.description import describe_index

_ADDED_FILES = 10


def update_rows(songs_dir: Path, scratch: Path) -> Iterator[Row]:
    """It works on a copy of the songs."""
    songs, index_dir = scratch / "songs", scratch / "index"
    files = sorted(path.relative_to(songs_dir) for path in songs_dir.rglob("*") if path.is_file())
    runs = {"From nothing": files[_ADDED_FILES:], "Ten files added": files[:_ADDED_FILES], "Nothing changed": []}
    for name, added in runs.items():
        for file in added:
            (songs / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(songs_dir / file, songs / file)
        cost, index = cost_of("index", songs, index_dir), open_index(index_dir)
        yield {
            "Run": name,
            "Songs": len(index.songs),
            "Notes": len(index.melodies.notes),
            "Seconds": cost.seconds,
            "Peak MB": cost.peak_megabytes,
            "Disk MB": describe_index(index_dir).size_bytes / 1e6,
        }


def recording_rows(songs_dir: Path, lengths_minutes: Sequence[float], scratch: Path) -> Iterator[Row]:
    """The whole folder, and then its shortest recording alone, repeated to each length as a WAV file."""
    row, seconds_of = _index_recordings(songs_dir, scratch / "index")
    yield row
    samples = decode_file(min(seconds_of, key=seconds_of.__getitem__).read_bytes(), ClipLimits())
    for number, minutes in enumerate(lengths_minutes):
        (folder := scratch / f"songs-{number}").mkdir()
        repeated = np.resize(samples, round(60 * minutes * SAMPLE_RATE_HZ))
        (folder / "song.wav").write_bytes(wav_bytes(repeated, SAMPLE_RATE_HZ))
        yield _index_recordings(folder, scratch / f"index-{number}")[0]


def _index_recordings(songs_dir: Path, index_dir: Path) -> tuple[Row, dict[Path, float]]:
    """Also gives the seconds of each recording. One that is skipped takes time, but adds no audio to the row."""
    cost, seconds_of = cost_of("index", songs_dir, index_dir), {}
    for path in (songs_dir / song.path for song in open_index(index_dir).songs if song.is_recording):
        with av.open(path) as container:
            seconds_of[path] = (container.duration or 0) / av.time_base
    return {
        "Files": len(seconds_of),
        "Minutes of audio": sum(seconds_of.values()) / 60,
        "Seconds": cost.seconds,
        "Seconds of CPU": cost.cpu_seconds,
        "Times real time, for each core": sum(seconds_of.values()) / cost.cpu_seconds,
        "Peak MB": cost.peak_megabytes,
        "Disk MB": describe_index(index_dir).size_bytes / 1e6,
    }, seconds_of
