"""The generated hums that the demo leaves for the user to search with."""

from dataclasses import dataclass
from pathlib import Path

from humdex.demo.generated_hum import generate_hum, wav_bytes
from humdex.demo.tunes import demo_tunes, write_missing


@dataclass(frozen=True)
class Clip:
    """A generated hum of one of the tunes."""

    file: str
    tune: str
    start_seconds: float = 0.0
    tempo_bpm: int | None = None


EXAMPLE = Clip("ode-to-joy.wav", "ode-to-joy")
FROM_THE_MIDDLE = Clip("greensleeves-chorus.wav", "greensleeves", start_seconds=20.9)
TO_A_METRONOME = Clip("frere-jacques-120-bpm.wav", "frere-jacques", tempo_bpm=120)
CLIPS = EXAMPLE, FROM_THE_MIDDLE, TO_A_METRONOME


def write_clips(folder: Path) -> None:
    """Write each clip, and the queries.tsv that gives their answers."""
    tunes, contents, rows = demo_tunes(), {}, ["query\tanswers\tbpm\n"]
    for seed, clip in enumerate(CLIPS):
        melody = tunes[clip.tune].melody
        hum = generate_hum(melody, seed=seed, start_seconds=clip.start_seconds, tempo_bpm=clip.tempo_bpm)
        contents[clip.file] = wav_bytes(hum)
        rows.append(f"{clip.file}\t{clip.tune}.mid\t{clip.tempo_bpm or ''}\n")
    write_missing(folder, {**contents, "queries.tsv": "".join(rows).encode()})
