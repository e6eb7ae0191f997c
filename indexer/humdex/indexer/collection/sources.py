"""The song files of a collection, in its folders and in its zip archives."""

import io
import os
import re
import shutil
import stat
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from humdex.formats.archives import ARCHIVE_ERRORS, open_entry
from humdex.formats.errors import UnusableFile
from humdex.formats.reader import Format, Reader, RecordingReader
from humdex.formats.registry import reader_for_extension
from humdex.formats.text_encoding import OPENING_BYTES
from humdex.indexer.collection.zip_names import entry_name
from humdex.indexer.errors import IndexerError
from humdex.indexer.store.generation import CLUTTER

SONG_LIST_NAME = "songs.csv"

MAX_ARCHIVE_ENTRIES = 500_000
# Real packs unpack to under 20 times their size, or 60 for MusicXML. Small archives are allowed more.
MAX_ARCHIVE_EXPANSION = 100
_ANY_ARCHIVE_MAY_UNPACK_BYTES = 64 << 20

# What is raised for a file that is out of reach or damaged. Anything else is a fault in humdex.
READ_ERRORS = (UnusableFile, OSError, *ARCHIVE_ERRORS)


class Source(NamedTuple):
    """A file of songs. `entry` is its position in the archive `file`, if it is in one. `stamp` changes when it does."""

    path: str
    file: str
    entry: int | None
    stamp: str
    reader: Format
    size_bytes: int = 0


class Skipped(NamedTuple):
    path: str
    cause: str


@dataclass
class Collection:
    """What a folder holds. `other_files` counts, by extension, the files that no reader takes.

    `hollow` has the empty folders and the links to nothing, which is how a drive looks while it is not mounted. It also
    has the files that only share a format's extension, which is how a score looks when its copy has just begun.
    """

    sources: list[Source] = field(default_factory=list)
    unreadable: list[Skipped] = field(default_factory=list)
    hollow: list[Skipped] = field(default_factory=list)
    other_files: Counter[str] = field(default_factory=Counter)
    song_lists: dict[str, Path] = field(default_factory=dict)  # each songs.csv, by its path

    def leave_out_recordings(self) -> None:
        recordings = [source for source in self.sources if isinstance(source.reader, RecordingReader)]
        self.other_files.update(_extension(source.path).partition("~")[0] for source in recordings)
        self.sources = [source for source in self.sources if not isinstance(source.reader, RecordingReader)]


def path_text(raw_path: bytes) -> str:
    r"""A path as valid text. Bytes that are not UTF-8 are spelled out, as in `caf\xe9.mid`, so paths stay distinct."""
    return raw_path.decode("utf-8", "backslashreplace")


def path_bytes(path: str) -> bytes:
    """The reverse of `path_text`."""
    return re.sub(rb"\\x([89a-f][0-9a-f])", lambda spelled: bytes.fromhex(spelled[1].decode()), path.encode())


def made_distinct(names: Sequence[str]) -> list[str]:
    """Of equal names the last stays as it is, as when an archive is unpacked. The others end in ~1, ~2 and so on."""
    total, seen, distinct = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == total[name] else f"{name}~{seen[name]}")
    return distinct


def find_sources(songs_dir: Path, *, leave_out: Path, encoding: str | None = None) -> Collection:
    """Every file under `songs_dir` that a reader takes, sorted by path, apart from those in the folder `leave_out`."""
    if not songs_dir.is_dir():
        raise IndexerError(
            f"{songs_dir} is not a folder." if songs_dir.exists() else f"There is no folder {songs_dir}."
        )
    found = Collection()
    for raw_path, entry in _walk(songs_dir, leave_out, found):
        path, extension = path_text(raw_path), _extension(entry.name)
        reader = reader_for_extension(extension)
        try:
            if entry.name.lower() == SONG_LIST_NAME:
                found.song_lists[path] = Path(entry.path)
            elif not reader and extension != ".zip":
                found.other_files[extension] += 1
            elif not stat.S_ISREG((status := entry.stat()).st_mode):
                raise UnusableFile("not a regular file")
            elif reader and _is_unrelated(reader, extension, partial(io.FileIO, entry.path)):
                found.other_files[extension] += 1
                found.hollow.append(Skipped(path, f"cut short, or no longer {reader.name}"))
            elif reader:
                # The change time gives away a replacement whose size and modification time were preserved.
                stamp = f"{status.st_size:x}.{status.st_mtime_ns:x}.{status.st_ctime_ns:x}"
                found.sources.append(Source(path, entry.path, None, stamp, reader, status.st_size))
            else:
                found.sources += _list_archive(path, Path(entry.path), encoding, found.other_files)
        except READ_ERRORS as error:
            found.unreadable.append(Skipped(path, cause_of(error)))
    found.sources = sorted(_with_distinct_paths(found.sources), key=lambda source: source.path)
    return found


def _is_unrelated(reader: Format, extension: str, open_file: Callable[[], IO[bytes]]) -> bool:
    """Whether the file only shares the format's extension, as most .xml files do.

    One that is empty or out of reach may be a song that was indexed before, so it is left to the reader.
    """
    if not isinstance(reader, Reader) or extension not in reader.shared_extensions:
        return False
    try:
        with open_file() as stream:
            opening = stream.read(OPENING_BYTES)
    except READ_ERRORS:
        return False
    return bool(opening) and not reader.recognises(opening)


def _with_distinct_paths(sources: list[Source]) -> list[Source]:
    paths = made_distinct([source.path for source in sources])
    return [source._replace(path=path) for source, path in zip(sources, paths, strict=True)]


def _walk(root: Path, leave_out: Path, found: Collection) -> Iterator[tuple[bytes, os.DirEntry[str]]]:
    """Each folder is entered once, and links last, so that loops end and a file keeps its real path."""
    entered = {os.path.realpath(leave_out)} - {os.path.realpath(root)}
    folders: list[tuple[bytes, str]] = [(b"", str(root))]
    links: list[tuple[bytes, str]] = []
    while folders or links:
        prefix, folder = folders.pop() if folders else links.pop(0)
        real = os.path.realpath(folder)
        if real in entered:
            continue
        entered.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            found.unreadable.append(Skipped(path_text(prefix) or ".", cause_of(error)))
            continue
        if all(CLUTTER.fullmatch(entry.name) for entry in entries):
            found.hollow.append(Skipped(path_text(prefix), "an empty folder"))
        for entry in entries:
            raw_path = prefix + os.fsencode(entry.name)
            if entry.is_symlink():
                if os.path.isdir(entry.path):  # noqa: PTH112 (unlike the others, it never raises)
                    links.append((raw_path + b"/", entry.path))
                    continue
                if not os.path.exists(entry.path):  # noqa: PTH110
                    found.hollow.append(Skipped(path_text(raw_path), "a link to nothing"))
            elif entry.is_dir():
                folders.append((raw_path + b"/", entry.path))
                continue
            yield raw_path, entry


def _extension(name: str) -> str:
    """The extension in lower case. The metadata files of macOS count as a kind of their own."""
    if name.startswith("._"):
        return "._*"
    _, dot, ending = name.rpartition(".")
    return path_text(os.fsencode(dot + ending.lower())) if dot else "(none)"


def _list_archive(path: str, file: Path, encoding: str | None, other_files: Counter[str]) -> list[Source]:
    with zipfile.ZipFile(file) as archive:
        return _list_entries(path, file, archive, encoding, other_files)


def _list_entries(
    path: str, file: Path, archive: zipfile.ZipFile, encoding: str | None, other_files: Counter[str]
) -> list[Source]:
    entries = archive.infolist()
    if len(entries) > MAX_ARCHIVE_ENTRIES:
        raise UnusableFile(f"an archive of more than {MAX_ARCHIVE_ENTRIES:,} files")
    sources, unpacked_bytes = [], 0
    for position, entry in enumerate(entries):
        name = path_text(entry_name(entry, encoding))
        extension = _extension(name.rpartition("/")[2])
        reader = reader_for_extension(extension)
        if reader and not _is_unrelated(reader, extension, partial(open_entry, archive, entry)):
            # A name such as ../song.mid must not become a path that leads out of the collection.
            steps = [step for step in name.split("/") if step not in ("", ".", "..")]
            stamp = f"{entry.file_size:x}.{entry.CRC:x}"
            sources.append(Source("/".join([path, *steps]), str(file), position, stamp, reader, entry.file_size))
            unpacked_bytes += min(entry.file_size, reader.max_file_bytes)
        elif not name.endswith("/"):
            other_files[extension] += 1
    if unpacked_bytes > max(MAX_ARCHIVE_EXPANSION * file.stat().st_size, _ANY_ARCHIVE_MAY_UNPACK_BYTES):
        raise UnusableFile(f"an archive that unpacks to more than {MAX_ARCHIVE_EXPANSION} times its size")
    return sources


class SourceReader(ExitStack):
    """Reads sources, keeping the latest archive open because its files come one after another."""

    _archive: zipfile.ZipFile | None = None

    def read(self, source: Source) -> bytes:
        """The file's bytes, or just enough of them to show that it is too large."""
        most_bytes = source.reader.max_file_bytes
        if source.entry is None:
            with open(source.file, "rb") as stream:  # noqa: PTH123
                return stream.read(min(os.fstat(stream.fileno()).st_size, most_bytes) + 1)
        with self._open_entry(source, source.entry) as packed:
            return packed.read(most_bytes + 1)

    @contextmanager
    def open(self, source: Source) -> Iterator[IO[bytes]]:
        """The file on a disk. One in an archive is unpacked first, since each step back in it would start afresh."""
        if source.entry is None:
            with open(source.file, "rb") as stream:  # noqa: PTH123
                yield stream
            return
        if source.size_bytes > source.reader.max_file_bytes:
            raise UnusableFile(f"larger than {source.reader.max_file_bytes >> 20:,} MiB")
        with tempfile.TemporaryFile() as unpacked:
            with self._open_entry(source, source.entry) as packed:
                shutil.copyfileobj(packed, unpacked)
            unpacked.seek(0)
            yield unpacked

    def _open_entry(self, source: Source, position: int) -> IO[bytes]:
        if self._archive is None or self._archive.fp is None or self._archive.filename != source.file:
            self.close()
            self._archive = self.enter_context(zipfile.ZipFile(source.file))
        if position >= len(self._archive.infolist()):
            raise UnusableFile("its archive changed while it was being read")
        return open_entry(self._archive, self._archive.infolist()[position])


@contextmanager
def open_named_file(file: Path, encoding: str | None = None) -> Iterator[IO[bytes]]:
    """One file, which may be named as `pack.zip/song.kar`."""
    archive = next((parent for parent in file.parents if parent.is_file()), None)
    if archive is None:
        with file.open("rb") as stream:
            yield stream
        return
    wanted = "/" + path_text(os.fsencode(file.relative_to(archive).as_posix()))
    with SourceReader() as reader, ExitStack() as opened:
        try:
            sources = _with_distinct_paths(_list_archive("", archive, encoding, Counter()))
            if not (source := next((each for each in sources if each.path == wanted), None)):
                raise UnusableFile("the archive has no such file of songs")
            unpacked = opened.enter_context(reader.open(source))
        except READ_ERRORS as error:
            raise UnusableFile(cause_of(error)) from error
        yield unpacked


def cause_of(error: Exception) -> str:
    """One of `READ_ERRORS` in words."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return str(error) if isinstance(error, UnusableFile) else f"a damaged archive: {error}"
