"""Make recordings of hummed songs, to tune on: python -m bench.training.record_songs ARRANGEMENTS_DIR QUERIES_TSV ...

Each is sung over the band of an unrelated arrangement. With --songs, a simulated singer sings the song's own file.
Without it, the song's first hum is the singer, and is no longer a query. OUT_DIR gets the recordings, and a table.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from scipy.io import wavfile

from bench.training.mixes.orchestra import Arrangement, Orchestra, arrangements_in, excerpt_of
from bench.training.mixes.scenes import Production
from bench.training.mixes.speech import speech_of
from bench.training.singer import FRAMES_PER_SECOND
from humdex.audio.decoding import decode_file
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.evaluation.queries import read_queries
from humdex.formats.midi.file import read_midi
from humdex.formats.parts.melody_choice import choose

_FEWEST_PARTS = 4
_SENTENCES = 20


def _band(arrangements: Iterator[Arrangement], seconds: int) -> Arrangement:
    excerpts = (excerpt_of(whole, whole.tune.onset_seconds[0], seconds, 1) for whole in arrangements)
    return next(excerpt for excerpt in excerpts if len(excerpt.backing) >= _FEWEST_PARTS)


@click.command(help=__doc__)
@click.argument("arrangements_dir", type=Path)
@click.argument("table", type=Path)
@click.argument("out_dir", type=Path)
@click.option("--sound-font", type=Path, required=True, help="One that did not train the melody network.")
@click.option("--songs", "songs_dir", type=Path)
@click.option("--voice", "voice_model", type=Path, help="A Piper voice's ONNX file, for --songs.")
@click.option("--most", default=60, show_default=True, help="Songs, of those that are hummed most.")
def main(
    arrangements_dir: Path,
    table: Path,
    out_dir: Path,
    sound_font: Path,
    songs_dir: Path | None,
    voice_model: Path,
    most: int,
) -> None:
    rng, orchestra, hums, rows = (
        np.random.default_rng(0),
        Orchestra(sound_font),
        defaultdict(list),
        [("query", "answers")],
    )
    arrangements = arrangements_in(rng, arrangements_dir)
    voices = [speech_of(rng, voice_model, _SENTENCES)] if songs_dir else []
    for row in read_queries(table):
        hums[min(row.answers)].append(row.clip.resolve())
    out_dir.mkdir(parents=True, exist_ok=True)
    for song in sorted(hums, key=lambda song: -len(hums[song]))[:most]:
        if songs_dir:
            best = choose(read_midi((songs_dir / song).read_bytes()))[0]
            seconds = int(best.line.onset_seconds[-1]) + 2
            excerpt = Arrangement(best.line, best.part, _band(arrangements, seconds).backing)
            mix = Production(rng, excerpt, seconds * FRAMES_PER_SECOND, orchestra, voices).sung().samples
        else:
            voice = decode_file(hums[song].pop(0).read_bytes(), ClipLimits())
            seconds = -(-len(voice) // SAMPLE_RATE_HZ)
            production = Production(rng, _band(arrangements, seconds), seconds * FRAMES_PER_SECOND, orchestra, voices)
            mix = production.behind(np.pad(voice, (0, -len(voice) % SAMPLE_RATE_HZ)))
        name = f"{table.parent.name}-{Path(song).stem}.wav"
        wavfile.write(out_dir / name, SAMPLE_RATE_HZ, (30_000 * mix / abs(mix).max()).astype(np.int16))
        rows += [(str(clip), name) for clip in hums[song]]
    with (out_dir / f"{table.parent.name}.tsv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t").writerows(rows)


if __name__ == "__main__":
    main()
