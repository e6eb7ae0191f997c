"""Limiting a search or a list to some folders, or to some values of the collection's columns."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np

from humdex.errors.refusal import Reason, Refusal, check_count, quoted
from humdex.formats.registry import reader_for_extension
from humdex.indexer.collection.table_file import column_key
from humdex.indexer.lookup.tables import OWN_COLUMNS, LookupTables, book_label, cell_label, folder_label, path_label
from humdex.indexer.store.catalogue import Song
from humdex.music.arrays import Bools

_MOST_CONDITIONS, _MOST_CHARACTERS = 100, 20_000
_REMEMBERED = 32
_COLUMNS_NAMED = 12


@dataclass(frozen=True)
class Selection:
    """Some of an index's songs. With no `allowed`, all of them."""

    allowed: Bools | None = None
    folders: tuple[str, ...] = ()  # each ends in "/", or in "#" if it is a file of songs
    problem: str = ""  # set if it has no song

    def shown(self, song: Song) -> Song:
        """As an index of only these folders would have it, without its identical files elsewhere."""
        if not (self.folders and song.other_paths):
            return song
        path, *others = (path for path in song.paths if f"{path}#".startswith(self.folders))
        title, artist = song.other_names.get(path, (song.title, song.artist))
        return replace(song, path=path, title=title, artist=artist, other_paths=tuple(others))


EVERY_SONG = Selection()


class Selector:
    def __init__(self, tables: LookupTables) -> None:
        self._columns = {column_key(column): column for column in (*tables.columns, *OWN_COLUMNS)}
        self._holding = lru_cache(_REMEMBERED)(tables.labels.holding)

    def select(self, where: Sequence[str], folders: Sequence[str]) -> Selection:
        """The songs in any of the folders that have, for each column in `where`, any of its values. Raises Refusal.

        Nothing that is empty or unknown is passed over, because the caller would then get songs that it left out.
        """
        if not where and not folders:
            return EVERY_SONG
        check_count(len(where) + len(folders), _MOST_CONDITIONS, "conditions and folders")
        check_count(sum(map(len, (*where, *folders))), _MOST_CHARACTERS, "characters of conditions and folders")
        # Systems differ in whether a name's accents are characters of their own.
        spellings = {
            spelling
            for folder in map(_checked_folder, folders)
            for spelling in (folder, unicodedata.normalize("NFC", folder), unicodedata.normalize("NFD", folder))
        }
        files = {name for name in spellings if reader_for_extension(PurePosixPath(name).suffix)}
        places = [*map(folder_label, spellings), *map(book_label, files), *map(path_label, files)]
        labels: dict[str, list[bytes]] = {"": places} if folders else {}
        for column, value in map(self._checked_condition, where):
            labels.setdefault(column, []).append(cell_label(column, value))
        each = [np.any([self._holding(label) for label in any_of], axis=0) for any_of in labels.values()]
        allowed = np.all(each, axis=0)
        starts = (*(f"{folder}/" for folder in spellings), *(f"{file}#" for file in files))
        return Selection(allowed, starts, "" if allowed.any() else _no_song_words(where, folders))

    def _checked_condition(self, condition: str) -> tuple[str, str]:
        column, _, value = condition.partition("=")
        if not value.strip():
            raise Refusal(Reason.BAD_FIELD, f"write a condition as COLUMN=VALUE, not {quoted(condition)}")
        if column_key(column) not in self._columns:
            known = ", ".join(map(quoted, list(self._columns.values())[:_COLUMNS_NAMED]))
            raise Refusal(Reason.UNKNOWN_COLUMN, f"no song has the column {quoted(column)}: there are {known}")
        return self._columns[column_key(column)], unicodedata.normalize("NFC", " ".join(value.split()))


def _no_song_words(where: Sequence[str], folders: Sequence[str]) -> str:
    terms = ", ".join([*(f"folder {quoted(folder)}" for folder in folders), *map(quoted, where)])
    return f"The filter matches no song ({terms}). Folders and values must match exactly, letter case included."


def _checked_folder(folder: str) -> str:
    if inner := folder.removeprefix("./").strip("/"):
        return inner
    raise Refusal(Reason.BAD_FIELD, f"{quoted(folder)} names no folder: for the whole collection, give none")
