"""Real hums through rooms, microphones and codecs: python -m bench.accuracy.microphones INDEX_DIR MUSIC_DIR TSV...

SoX, FFmpeg and the recordings in MUSIC_DIR do the damage. No code is shared with the simulator that trains the tracker.
"""

import subprocess
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np

from bench.accuracy.labelled import Labelled, read_labelled
from bench.tables import Row, print_table
from humdex.audio.decoding import decode_file
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.errors.refusal import Refusal
from humdex.evaluation.run import CONFIDENT
from humdex.indexer.index import Index, open_index
from humdex.music.arrays import Floats
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.query_forms import from_samples

_SOX_RAW = f"-t f32 -r {SAMPLE_RATE_HZ} -c 1 -"
_FFMPEG_RAW = f"-f f32le -ar {SAMPLE_RATE_HZ} -ac 1"
_SOX, _FFMPEG = "sox -V1 -R -D", "ffmpeg -v error -threads 1"
_HUM_PEAK = 0.4


def _piped(samples: Floats, *commands: str) -> Floats:
    data = samples.astype(np.float32).tobytes()
    for command in commands:
        data = subprocess.run(command.split(), input=data, stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(data, np.float32)


def sox(samples: Floats, effects: str) -> Floats:
    return _piped(samples, f"{_SOX} {_SOX_RAW} {_SOX_RAW} {effects}")


def _sox_coded(samples: Floats, codec: str, options: str = "", effects: str = "") -> Floats:
    encode = f"{_SOX} {_SOX_RAW} -t {codec} -r 8000 {options} - {effects}"
    return _piped(samples, encode, f"{_SOX} -t {codec} -r 8000 -c 1 - {_SOX_RAW}")


def _mixed(hum: Floats, other: Floats, decibels_below: float) -> Floats:
    other = np.resize(other, len(hum))
    return np.asarray(hum + other * (hum.std() / (other.std() + 1e-9) * 10 ** (-decibels_below / 20)), np.float32)


def noisy(hum: Floats, decibels_below: float) -> Floats:
    return _mixed(hum, sox(hum, "synth pinknoise"), decibels_below)


def _room(hum: Floats) -> Floats:
    wet = _mixed(hum, sox(hum, "reverb --wet-only 50 50 60 0"), 0)
    return _mixed(noisy(wet, 10), sox(hum, "synth sawtooth 50 lowpass 400"), 10)


def _opus(hum: Floats) -> Floats:
    encode = f"{_FFMPEG} {_FFMPEG_RAW} -i - -c:a libopus -b:a 8k -application voip -compression_level 3 -f ogg -"
    return decode_file(subprocess.check_output(encode.split(), input=hum.tobytes()), QueryLimits())


def _suppressed(hum: Floats) -> Floats:
    hissing = noisy(hum * 0.05 / hum.std(), 15)
    return _piped(hissing, f"{_FFMPEG} {_FFMPEG_RAW} -i - -af afftdn=nr=25:nf=-35,agate=0.02 {_FFMPEG_RAW} -")


def _with_music(hum: Floats, music: list[Path]) -> Floats:
    """The hum's own bytes choose the recording and the place in it, so that every run hears the same."""
    choice = zlib.crc32(hum.tobytes())
    excerpt = ["-ss", str(5 + choice % 11), "-t", str(len(hum) / SAMPLE_RATE_HZ), "-i", str(music[choice % len(music)])]
    data = subprocess.check_output([*_FFMPEG.split(), *excerpt, *_FFMPEG_RAW.split(), "-"], stdin=subprocess.DEVNULL)
    return _mixed(hum, np.frombuffer(data, np.float32), 10)


def conditions(music: list[Path]) -> dict[str, Callable[[Floats], Floats]]:
    return {
        "as recorded": lambda hum: hum,
        "telephone": lambda hum: _sox_coded(hum, "ul", effects="sinc -t 40 300-3400"),
        "music": lambda hum: _with_music(hum, music),
        "room": _room,
        "small microphone": lambda hum: noisy(sox(hum, "highpass 400 highpass 400"), 25),
        "AMR": lambda hum: _sox_coded(hum, "amr-nb", "-C 0"),
        "GSM": lambda hum: _sox_coded(hum, "gsm"),
        "Opus": _opus,
        "noise suppression": _suppressed,
        "gain control": lambda hum: sox(noisy(hum, 25), "compand 0.02,0.3 -70,-50,-45,-18,0,-12 0 -30 0.02"),
        "clipping": lambda hum: sox(hum, "gain 22"),
    }


def at_usual_level(samples: Floats) -> Floats:
    centred = samples - samples.mean()
    return np.asarray(centred * (_HUM_PEAK / abs(centred).max()), np.float32)


def _answer(index: Index, engine: Engine, row: Labelled, change: Callable[[Floats], Floats]) -> tuple[bool, bool]:
    """Whether the first match is right, and whether it is confident."""
    if row.query.samples is None:
        return False, False
    try:
        matches = engine.rank(from_samples(change(at_usual_level(row.query.samples)))).matches
    except Refusal:
        return False, False
    if not matches:
        return False, False
    return index.melodies.song[matches[0].hit.melody] in row.songs, matches[0].hit.confidence >= CONFIDENT


def _rows(index: Index, sets: dict[str, list[Labelled]], music: list[Path]) -> Iterator[Row]:
    engine = Engine(index, QueryLimits())
    for condition, change in conditions(music).items():
        answers = {name: np.array([_answer(index, engine, row, change) for row in rows]) for name, rows in sets.items()}
        right, confident = np.concatenate(list(answers.values())).T
        yield {
            "condition": condition,
            **{f"{name} ({len(each)})": f"{each[:, 0].mean():.3f}" for name, each in answers.items()},
            "wrong when confident": f"{np.sum(confident & ~right)} of {confident.sum()}",
        }


@click.command(help=__doc__)
@click.argument("index_dir", type=Path)
@click.argument("music_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tables", type=Path, nargs=-1, required=True)
@click.option("--every", type=click.IntRange(min=1), default=1, help="Use only every Nth query.")
@click.option("--fitting", is_flag=True, help="Use the queries that may be tuned on, instead of the others.")
def main(index_dir: Path, music_dir: Path, tables: tuple[Path, ...], every: int, fitting: bool) -> None:
    index = open_index(index_dir)
    sets = {
        table.resolve().parent.name: [row for row in read_labelled(table, index, every) if row.fitting == fitting]
        for table in tables
    }
    print_table(_rows(index, sets, sorted(music_dir.iterdir())))


if __name__ == "__main__":
    main()
