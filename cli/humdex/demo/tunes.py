"""The bundled public-domain tunes."""

import csv
import io
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from humdex.formats.midi.writer import melody_to_midi
from humdex.music.melody import Melody
from humdex.music.typed_notes import parse_notes


@dataclass(frozen=True)
class Tune:
    title: str
    composer: str
    melody: Melody


def demo_tunes() -> dict[str, Tune]:
    """Every tune, by the stem of its file name."""
    tunes = tomllib.loads(files("humdex.demo").joinpath("tunes.toml").read_text("utf-8"))
    return {
        name: Tune(tune["title"], tune["composer"], parse_notes(tune["notes"], tune["tempo_bpm"]))
        for name, tune in tunes.items()
    }


def write_songs(folder: Path) -> None:
    """Write each tune as NAME.mid, and songs.csv with the titles."""
    tunes = {f"{name}.mid": tune for name, tune in demo_tunes().items()}
    table = io.StringIO()
    csv.writer(table).writerows(
        [("path", "title", "artist"), *((path, tune.title, tune.composer) for path, tune in tunes.items())]
    )
    contents = {path: melody_to_midi(tune.melody, title=tune.title) for path, tune in tunes.items()}
    contents["songs.csv"] = table.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8
    write_missing(folder, contents)


def write_missing(folder: Path, contents: dict[str, bytes]) -> None:
    """A file that is already there may hold the user's changes, and is left as it is."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in contents.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(data)
