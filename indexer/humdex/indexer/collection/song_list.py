"""A collection's songs.csv: the user's own id, title, artist, link and melody part for each file."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from humdex.formats.text_encoding import decode_text
from humdex.indexer.collection.sources import Source
from humdex.indexer.collection.table_file import read_table

_ALIASES = {
    "file": "path",
    "filename": "path",
    "file name": "path",
    "file path": "path",
    "url": "link",
    "melody": "part",
    "melody part": "part",
}


class Listing(NamedTuple):
    title: str = ""
    artist: str = ""
    link: str = ""
    id: str = ""
    part: str = ""


def read_song_list(file: Path, sources: Sequence[Source], encoding: str | None) -> tuple[dict[str, Listing], list[str]]:
    """The listing of each path that has one, and a warning for each thing in the file that had no effect."""
    rows = read_table(file, ["path"], aliases=_ALIASES, encoding=encoding)
    exact = {source.path for source in sources}
    loose: dict[str, list[str]] = {}
    for source in sources:
        for spelling in {loose_path(source.path), loose_path(decode_text(source.raw_path, encoding))}:
            loose.setdefault(spelling, []).append(source.path)
    folder = loose_path(file.parent.absolute().as_posix()) + "/"

    unknown = [name for name in (rows[0].cells if rows else ()) if name not in ("", "path", *Listing._fields)]
    warnings = [
        f"{file.name}: the column {name!r} is not used. The columns are path, {', '.join(Listing._fields)}."
        for name in unknown
    ]
    listings: dict[str, Listing] = {}
    for line, cells in rows:
        written = cells["path"]
        paths = [written] if written in exact else loose.get(loose_path(written).removeprefix(folder), [])
        listing = Listing(*(" ".join(cells.get(name, "").split()) for name in Listing._fields))
        if len(paths) != 1:
            how_many = "more than one MIDI file" if paths else "no MIDI file"
            warnings.append(f'{file.name}, line {line}: "{written}" matches {how_many}.')
        elif listings.setdefault(paths[0], listing) != listing:
            warnings.append(f'{file.name}, line {line}: "{written}" is listed already, and the earlier row is used.')
    return listings, warnings


def loose_path(path: str) -> str:
    """A path without what differs between systems: letter case, composed accents and the kind of slash."""
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/").removeprefix("./").lstrip("/")
