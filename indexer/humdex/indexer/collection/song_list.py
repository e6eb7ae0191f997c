"""A collection's songs.csv files: the user's own id, title, artist, link, melody part and further columns."""

import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from humdex.formats.text_encoding import decode_text
from humdex.indexer.collection.sources import path_bytes
from humdex.indexer.collection.table_file import column_key, read_table
from humdex.indexer.errors import IndexerError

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
    columns: tuple[tuple[str, str], ...] = ()  # the further ones that have a value, sorted by name

    @classmethod
    def from_json(cls, cells: list[Any]) -> "Listing":
        listing = cls(*cells)
        return listing._replace(columns=tuple((name, value) for name, value in listing.columns))

    def cells(self) -> dict[str, str]:
        """Those that have a value, by their column's `column_key`."""
        own = {name: value for name in _OWN_COLUMNS if (value := getattr(self, name))}
        return own | {column_key(name): value for name, value in self.columns}

    def over(self, other: "Listing") -> "Listing":
        """With `other`'s cells where it has none."""
        title, artist, link, own_id, part = (getattr(self, name) or getattr(other, name) for name in _OWN_COLUMNS)
        return Listing(title, artist, link, own_id, part, tuple(sorted(dict(other.columns + self.columns).items())))


_OWN_COLUMNS = Listing._fields[:-1]


@dataclass
class SongLists:
    """What all of a collection's lists say."""

    listings: dict[str, Listing] = field(default_factory=dict)  # by the song's path
    warnings: list[str] = field(default_factory=list)  # for each thing in them that had no effect
    columns: set[str] = field(default_factory=set)  # the `column_key` of each heading above a row
    # For each list that ends with no line break, the path in its last row, or "" if that matches no file.
    open_rows: dict[str, str] = field(default_factory=dict)


def read_song_lists(lists: Mapping[str, Path], files: Collection[str], encoding: str | None) -> SongLists:
    """Each list speaks for its own folder. Where two fill the same cell, the one nearer the top counts.

    So a songs.csv that comes with a folder cannot overrule the collection's owner.
    """
    whole = SongLists()
    spellings: dict[str, str] = {}
    in_order = sorted(files)
    for name in sorted(lists, key=lambda name: (name.count("/"), name)):
        folder = name[: name.rfind("/") + 1]
        below = in_order[bisect_left(in_order, folder) : bisect_left(in_order, folder + "\U0010ffff")]
        inner = {path.removeprefix(folder) for path in below}
        found = _read_song_list(lists[name], name, inner, spellings, encoding)
        whole.warnings += found.warnings
        whole.columns |= found.columns
        if (last := found.open_rows.get(name)) is not None:
            whole.open_rows[name] = last and folder + last
        for path, listing in found.listings.items():
            above = whole.listings.get(folder + path)
            whole.listings[folder + path] = above.over(listing) if above else listing
    return whole


def _read_song_list(
    file: Path, name: str, files: Collection[str], spellings: dict[str, str], encoding: str | None
) -> SongLists:
    """One list, with paths from its own folder.

    A path is one of `files`, or that with a label after it, as in `book.abc#12`. `spellings` has the name of each
    further column that any list has had so far, by its `column_key`.
    """
    rows = read_table(file, ["path"], aliases=_ALIASES, encoding=encoding)
    loose: dict[str, list[str]] = {}
    for path in files:
        for spelling in {loose_path(path), loose_path(decode_text(path_bytes(path), encoding))}:
            loose.setdefault(spelling, []).append(path)
    folder = loose_path(file.parent.absolute().as_posix()) + "/"

    def files_named(written: str) -> list[str]:
        return [written] if written in files else loose.get(loose_path(written).removeprefix(folder), [])

    headings = rows[0].headings if rows else {}
    further = [key for key in headings if key not in ("", "path", *_OWN_COLUMNS)]
    for key in further:
        if "=" in key:
            raise IndexerError(f'{file}: the name of a column cannot hold "=", as {headings[key]!r} does.')
        spellings.setdefault(key, _tidy(headings[key]).lower())
    warnings = []
    listings: dict[str, Listing] = {}
    paths: list[str] = []
    for line, cells, _ in rows:
        written = cells["path"]
        book, _, label = written.rpartition("#")
        paths = files_named(written) or [f"{path}#{label}" for path in files_named(book)]
        title, artist, link, own_id, part = (" ".join(cells.get(key, "").split()) for key in _OWN_COLUMNS)
        columns = tuple(sorted((spellings[key], _tidy(cells[key])) for key in further if cells[key]))
        listing = Listing(_tidy(title), _tidy(artist), link, own_id, part, columns)
        if len(paths) != 1:
            how_many = "more than one file" if paths else "no file of songs"
            warnings.append(f'{name}, line {line}: "{written}" matches {how_many}.')
        elif listings.setdefault(paths[0], listing) != listing:
            warnings.append(f'{name}, line {line}: "{written}" is listed already, and the earlier row is used.')
        elif listing.part and paths[0] not in files:
            warnings.append(f"{name}, line {line}: a part can be set only for a whole file.")
    is_open = not file.read_bytes().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))
    return SongLists(listings, warnings, set(headings), {name: paths[0] if paths else ""} if is_open else {})


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def loose_path(path: str) -> str:
    """A path without what differs between systems: letter case, composed accents and the kind of slash."""
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/").removeprefix("./").lstrip("/")
