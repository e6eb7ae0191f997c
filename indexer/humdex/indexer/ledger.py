"""What an index remembers of the collection's files, for the next update."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from humdex.indexer.collection.song_list import Listing
from humdex.indexer.naming.file_names import bare_name
from humdex.indexer.store.catalogue import Song

# Stored under "reader", where the first release keeps a digest of its code and reads every file again for any other.
_LAYOUT = "declared"


class SongRecord(NamedTuple):
    label: str
    title: str
    problem: str
    usable: bool
    artist: str = ""


class FileRecord(NamedTuple):
    """A file need not be read again while its stamp, its part and its reader's revision stay the same."""

    stamp: str
    part: str
    revision: str
    digest: str
    is_whole: bool
    songs: tuple[SongRecord, ...]

    @property
    def usable(self) -> bool:
        return any(song.usable for song in self.songs)

    def key(self, song: SongRecord) -> str:
        """Songs with the same key have the same melodies."""
        return f"{self.digest}#{song.label}#{self.part}"


def digest_in(key: str) -> str:
    return key.partition("#")[0]


def song_path(file_path: str, song: SongRecord) -> str:
    return f"{file_path}#{song.label}" if song.label else file_path


@dataclass
class Ledger:
    files: dict[str, FileRecord] = field(default_factory=dict)
    listings: dict[str, Listing] = field(default_factory=dict)  # the rows of songs.csv, by the song's path
    keys: list[str] = field(default_factory=list)  # of each song of the catalogue
    folder: str = field(default="", compare=False)  # a digest of where the collection was

    def songs(self) -> Iterator[tuple[str, FileRecord, SongRecord]]:
        """Every song of every file, usable or not, with its path."""
        return ((song_path(path, song), file, song) for path, file in self.files.items() for song in file.songs)

    def to_json(self) -> dict[str, Any]:
        return {"reader": _LAYOUT, **vars(self)}

    @classmethod
    def from_json(cls, stored: dict[str, Any], catalogue: list[Song], encoding: str | None) -> "Ledger":
        if stored["reader"] != _LAYOUT:
            return cls._from_first_layout(stored, catalogue, encoding)
        files = {
            path: FileRecord(stamp, part, revision, digest, is_whole, tuple(SongRecord(*song) for song in songs))
            for path, (stamp, part, revision, digest, is_whole, songs) in stored["files"].items()
        }
        listings = {path: Listing.from_json(cells) for path, cells in stored["listings"].items()}
        return cls(files, listings, stored["keys"], stored["folder"])

    @classmethod
    def _from_first_layout(cls, stored: dict[str, Any], catalogue: list[Song], encoding: str | None) -> "Ledger":
        """It has one song to a file, and its rows of songs.csv show only in the catalogue."""
        ledger = cls()
        for path, (stamp, part, digest, usable, title, problem) in stored["files"].items():
            ledger.files[path] = FileRecord(stamp, part, "", digest, True, (SongRecord("", title, problem, usable),))
        for song in catalogue:
            file = ledger.files[song.path]
            name = song.path.rpartition("/")[2]
            is_listed_title = song.title not in (file.songs[0].title, name, bare_name(name, encoding))
            listing = Listing(song.title if is_listed_title else "", song.artist, song.link, song.id, file.part)
            if any(listing):
                ledger.listings[song.path] = listing
        return ledger
