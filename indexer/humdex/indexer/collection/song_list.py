"""A collection's songs.csv: the user's own id, title, artist, link and melody part for each file."""

import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from humdex.formats.text_encoding import decode_text
from humdex.indexer.collection.sources import path_bytes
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


def read_song_list(file: Path, files: Collection[str], encoding: str | None) -> tuple[dict[str, Listing], list[str]]:
    """The listing of each path that has one, and a warning for each thing in the file that had no effect.

    A path is one of `files`, or that with a label after it, as in `book.abc#12`.
    """
    rows = read_table(file, ["path"], aliases=_ALIASES, encoding=encoding)
    loose: dict[str, list[str]] = {}
    for path in files:
        for spelling in {loose_path(path), loose_path(decode_text(path_bytes(path), encoding))}:
            loose.setdefault(spelling, []).append(path)
    folder = loose_path(file.parent.absolute().as_posix()) + "/"

    def files_named(written: str) -> list[str]:
        return [written] if written in files else loose.get(loose_path(written).removeprefix(folder), [])

    unknown = [name for name in (rows[0].cells if rows else ()) if name not in ("", "path", *Listing._fields)]
    warnings = [
        f"{file.name}: the column {name!r} is not used. The columns are path, {', '.join(Listing._fields)}."
        for name in unknown
    ]
    listings: dict[str, Listing] = {}
    for line, cells in rows:
        written = cells["path"]
        book, _, label = written.rpartition("#")
        paths = files_named(written) or [f"{path}#{label}" for path in files_named(book)]
        listing = Listing(*(" ".join(cells.get(name, "").split()) for name in Listing._fields))
        if len(paths) != 1:
            how_many = "more than one file" if paths else "no file of songs"
            warnings.append(f'{file.name}, line {line}: "{written}" matches {how_many}.')
        elif listings.setdefault(paths[0], listing) != listing:
            warnings.append(f'{file.name}, line {line}: "{written}" is listed already, and the earlier row is used.')
        elif listing.part and paths[0] not in files:
            warnings.append(f"{file.name}, line {line}: a part can be set only for a whole file.")
    return listings, warnings


def loose_path(path: str) -> str:
    """A path without what differs between systems: letter case, composed accents and the kind of slash."""
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/").removeprefix("./").lstrip("/")
