"""What an index holds, in figures."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from humdex.indexer.store.generation import Generation


@dataclass(frozen=True)
class Description:
    songs: int
    recordings: int  # among the songs
    skips_recordings: bool
    files: int
    melodies: int
    notes: int
    windows: dict[str, int]
    size_bytes: int
    built: str
    generation: str
    format_version: int
    encoding: str | None
    soundcompass: dict[str, Any]
    skipped: list[dict[str, str]]

    @classmethod
    def of(cls, generation: Generation) -> "Description":
        facts = generation.facts
        return cls(
            **{
                name: facts[name]
                for name in ("songs", "files", "melodies", "notes", "built", "encoding", "soundcompass")
            },
            recordings=facts.get("recordings", {}).get("count", 0),
            skips_recordings=facts.get("skips_recordings", False),
            windows={name: windows["count"] for name, windows in facts["windows"].items()},
            size_bytes=generation.size_bytes(),
            generation=generation.name,
            format_version=generation.format_version,
            skipped=generation.read_json("skipped.json.gz"),
        )


def describe_index(folder: str | PathLike[str]) -> Description:
    """Check every file of the index in `folder`, and describe it. Raises `UnusableIndex`."""

    def describe(generation: Generation) -> Description:
        generation.check()
        return Description.of(generation)

    return Generation.use_current(Path(folder), describe)
