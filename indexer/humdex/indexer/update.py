"""The songs that a collection holds now: those read afresh, those unchanged, and those kept while out of reach."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from humdex.formats.reader import RecordingReader
from humdex.formats.registry import names_a_recording
from humdex.indexer.collection.song_list import Listing, SongLists, read_song_lists
from humdex.indexer.collection.sources import Collection, Skipped
from humdex.indexer.earlier_index import EarlierIndex
from humdex.indexer.ledger import FileRecord, Ledger, SongRecord, digest_in, song_path
from humdex.indexer.naming.names import Name, Stated, names_of
from humdex.indexer.reading import FileContents, Job, OnProgress, read_all
from humdex.indexer.spoilt_files import is_spoilt
from humdex.indexer.store.catalogue import Song, packed_lyrics
from humdex.indexer.store.texts import Texts
from humdex.indexer.transcribing import Transcriber
from humdex.music.arrays import Ints
from humdex.music.melody import Melody, MelodyTable

_NO_ROW = Listing()


class _Copy(NamedTuple):
    """A song as one file holds it."""

    file_path: str
    song: SongRecord
    key: str
    row: Listing | None
    is_recording: bool

    @property
    def path(self) -> str:
        return song_path(self.file_path, self.song)

    @property
    def stated(self) -> Stated:
        return Stated(self.file_path, self.song.label, self.song.title, self.song.artist)


@dataclass
class Update:
    """`gather` fills it in. `faults` names the files on which humdex itself failed, and how."""

    earlier: EarlierIndex
    encoding: str | None
    ledger: Ledger
    transcriber: Transcriber
    songs: list[Song] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    files_read: int = 0
    song_lists: SongLists = field(default_factory=SongLists)
    _melodies: dict[str, Sequence[Melody]] = field(default_factory=dict)  # by key, those that the earlier index lacks
    _lyrics: dict[str, bytes] = field(default_factory=dict)  # by key, those of the files that were read
    _kept: dict[str, int] = field(default_factory=dict)  # by key, the earlier number of each song out of reach
    _out_of_reach: dict[str, Skipped] = field(default_factory=dict)  # for each earlier file, what is in the way

    def gather(self, collection: Collection, on_progress: OnProgress) -> None:
        obstacles = {
            path.rstrip("/"): Skipped(path, cause) for path, cause in collection.unreadable + collection.hollow
        }
        present = {source.path for source in collection.sources}
        for path, file in self.earlier.ledger.files.items():
            obstacle = next((obstacles[place] for place in _places_of(path) if place in obstacles), None)
            if obstacle and file.usable and path not in present:
                self._out_of_reach[path] = obstacle
        if collection.song_lists:
            paths = present | self._out_of_reach.keys()
            self.song_lists = read_song_lists(collection.song_lists, paths, self.encoding)
            self.ledger.listings, self.warnings = self.song_lists.listings, self.song_lists.warnings
        self._read(collection, on_progress)
        self._keep_what_is_out_of_reach()
        self._list_songs()
        self.skipped = sorted(self.skipped + collection.unreadable)

    def take_melodies(self) -> tuple[MelodyTable, Ints]:
        """The melodies, and each one's number in the earlier index, or -1.

        Call it once: it frees the melodies that it joins, to leave room for cutting windows.
        """
        earlier, keys = self.earlier, self.ledger.keys
        if earlier.melodies is None:
            table = MelodyTable.of_songs([self._melodies[key] for key in keys])
            numbers = np.full(len(table), -1, np.int32)
        else:
            songs = self._kept | earlier.song_by_key
            table, numbers = earlier.melodies.rearranged([self._melodies.get(key) or songs[key] for key in keys])
        self._melodies, earlier.melodies = {}, None
        return table, numbers

    def lyrics(self) -> Texts:
        stored, numbers = self.earlier.lyrics, self._kept | self.earlier.song_by_key
        return Texts.of(
            [
                stored[numbers[key]] if stored and key not in self._lyrics else self._lyrics.get(key, b"")
                for key in self.ledger.keys
            ]
        )

    def contours(self) -> Iterator[bytes]:
        """Each song's, one at a time."""
        stored, numbers = self.earlier.contours, self._kept | self.earlier.song_by_key
        for key in self.ledger.keys:
            if (new := self.transcriber.new_contour(digest_in(key))) is not None:
                yield new
            else:
                yield stored[numbers[key]] if stored and key in numbers else b""

    def _read(self, collection: Collection, on_progress: OnProgress) -> None:
        written: list[Job] = []
        recordings: list[Job] = []
        for source in collection.sources:
            is_recording = isinstance(source.reader, RecordingReader)
            job = Job(source, "" if is_recording else self.ledger.listings.get(source.path, _NO_ROW).part)
            if file := self.earlier.record_for(job, self.encoding):
                self.ledger.files[source.path] = file
            else:
                (recordings if is_recording else written).append(job)
        unchanged = {file.digest for file in self.ledger.files.values()}
        for contents, job in zip(read_all(written, self.encoding), written, strict=True):
            self._take(job, contents, may_lack_lyrics=False)
            on_progress("Reading files", self.files_read, len(written))
        heard = self.transcriber.read_all(recordings, self.encoding, on_progress)
        for contents, job in zip(heard, recordings, strict=True):
            self._take(job, contents, may_lack_lyrics=contents.digest in unchanged)

    def _take(self, job: Job, contents: FileContents, *, may_lack_lyrics: bool) -> None:
        """Copies of one recording are tagged apart, so one `may_lack_lyrics` that the index has from another."""
        source, part = job
        songs = tuple(SongRecord(s.label, s.title, s.problem, bool(s.melodies), s.artist) for s in contents.songs)
        file = FileRecord(source.stamp, part, source.reader.revision, contents.digest, contents.is_whole, songs)
        before = self.earlier.ledger.files.get(source.path)
        if contents.fault:
            self.faults.append(f"{source.path}: {contents.fault}")
        if before and before.usable and is_spoilt(self.earlier, before, file, contents, source.reader):
            cause = "cut short" if file.usable else songs[0].problem if songs else ""
            self._out_of_reach[source.path] = Skipped(source.path, cause)
            self.skipped += [Skipped(source.path, cause)] if cause else []
        elif songs:
            self.ledger.files[source.path] = file
            for song, found in zip(songs, contents.songs, strict=True):
                key = file.key(song)
                if found.lyrics or not may_lack_lyrics:
                    self._lyrics[key] = self._lyrics.get(key) or packed_lyrics(found.lyrics)
                if not self.earlier.has_song(key, found.melodies):
                    self._melodies[key] = found.melodies
        self.files_read += 1

    def _keep_what_is_out_of_reach(self) -> None:
        before = self.earlier.ledger
        arrived = {file.digest for path, file in self.ledger.files.items() if path not in before.files}
        kept: Counter[Skipped] = Counter()
        for path, obstacle in self._out_of_reach.items():
            file = before.files[path]
            if file.digest in arrived and path != obstacle.path:
                continue  # it has moved out of its folder
            self.ledger.files[path] = file._replace(stamp="")  # so it is read as soon as it is back
            for song in file.songs:
                if song.usable:
                    own_path = song_path(path, song)
                    self._kept.setdefault(file.key(song), self.earlier.song_by_path[own_path])
                    for listed in {path, own_path} & before.listings.keys():
                        self.ledger.listings.setdefault(listed, before.listings[listed])
                    kept[obstacle] += 1
        self.warnings += [
            f"{path}: {cause}. Kept {count:,} song{'s' * (count > 1)} from it in the index. "
            "If it is gone for good, delete it and index again."
            for (path, cause), count in kept.items()
            if cause
        ]

    def _list_songs(self) -> None:
        """Identical files give one song, or one for each distinct row that they have in songs.csv."""
        self.ledger.files = dict(sorted(self.ledger.files.items()))
        identical: dict[tuple[str, str], list[_Copy]] = {}
        for file_path, file in self.ledger.files.items():
            is_recording = names_a_recording(file_path)
            for song in file.songs:
                row = _row_of(self.ledger.listings, file_path, song)
                copy = _Copy(file_path, song, file.key(song), row, is_recording)
                if song.usable:
                    identical.setdefault((file.digest, song.label), []).append(copy)
                    self.warnings += [f"{copy.path}: {song.problem}."] if song.problem else []
                else:
                    self.skipped.append(Skipped(copy.path, song.problem))
        groups = [group for copies in identical.values() for group in _split_by_row(copies)]
        groups.sort(key=lambda group: group[0].path)
        # Each kind is named apart, so that audio beside written songs changes none of their names.
        stated: dict[bool, list[Stated]] = {False: [], True: []}
        for group in groups:
            stated[group[0].is_recording] += (copy.stated for copy in group)
        names_by_kind = {is_recording: iter(names_of(songs, self.encoding)) for is_recording, songs in stated.items()}
        for group in groups:
            names = names_by_kind[group[0].is_recording]
            listed = next((copy for copy in group if copy.row), group[0])
            self.songs.append(_song_of(group, list(islice(names, len(group))), listed.row or _NO_ROW))
            self.ledger.keys.append(listed.key)
        known = {*self.ledger.files, *(path for path, _, _ in self.ledger.songs())}
        self.warnings += [f'songs.csv: "{path}" matches no song.' for path in self.ledger.listings if path not in known]


def _split_by_row(copies: list[_Copy]) -> Iterable[list[_Copy]]:
    """Copies with no row go with the first that has one, unless its columns would let them through a filter."""
    first_row = next((copy.row for copy in copies if copy.row and not copy.row.columns), None)
    groups: dict[Listing | None, list[_Copy]] = {}
    for copy in copies:
        groups.setdefault(copy.row or first_row, []).append(copy)
    return groups.values()


def _places_of(path: str) -> Iterator[str]:
    """The file itself, and each archive and folder that it lies in."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def _row_of(listings: dict[str, Listing], file_path: str, song: SongRecord) -> Listing | None:
    """The row of a file of several songs gives each its artist, link and columns, where its own row does not."""
    row = listings.get(song_path(file_path, song))
    if song.label and file_path in listings:
        row = (row or _NO_ROW).over(listings[file_path]._replace(title="", id=""))
    return row if row and any(row) else None


def _song_of(copies: list[_Copy], names: list[Name], row: Listing) -> Song:
    path, *other_paths = (copy.path for copy in copies)
    own, *others = ([row.title or name.title, row.artist or name.artist] for name in names)
    other_names = {other: name for other, name in zip(other_paths, others, strict=True) if name != own}
    details = row.link, row.id, tuple(other_paths), dict(row.columns), other_names, copies[0].is_recording
    return Song(path, own[0], own[1], *details)
