"""The MIDI files of a collection, in its folders and in its zip archives."""

import os
import stat
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from humdex.errors import HumdexError
from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import MAX_FILE_BYTES
from humdex.indexer.errors import IndexerError

MIDI_EXTENSIONS = (".mid", ".midi", ".kar", ".rmi")
SONG_LIST_NAME = "songs.csv"

MAX_ARCHIVE_ENTRIES = 500_000
# Real MIDI packs unpack to under 20 times their size. Small archives are allowed more.
MAX_ARCHIVE_EXPANSION = 100
_ANY_ARCHIVE_MAY_UNPACK_BYTES = 64 << 20
_UTF8_NAME_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1


class Source(NamedTuple):
    """A MIDI file. `entry` is its position in the archive `file`, if it is in one. `stamp` changes when it does."""

    raw_path: bytes
    file: str
    entry: int | None
    stamp: str

    @property
    def path(self) -> str:
        return path_text(self.raw_path)


class Skipped(NamedTuple):
    path: str
    cause: str


@dataclass
class Collection:
    """What a folder holds. `other_files` counts, by extension, the files that are not MIDI."""

    sources: list[Source] = field(default_factory=list)
    unreadable: list[Skipped] = field(default_factory=list)
    other_files: Counter[str] = field(default_factory=Counter)
    song_list: Path | None = None


def path_text(raw_path: bytes) -> str:
    r"""A path as valid text. Bytes that are not UTF-8 are spelled out, as in `caf\xe9.mid`, so paths stay distinct."""
    return raw_path.decode("utf-8", "backslashreplace")


def find_sources(songs_dir: Path, *, leave_out: Path) -> Collection:
    """Every MIDI file under `songs_dir`, sorted by path, apart from those in the folder `leave_out`."""
    if not songs_dir.is_dir():
        raise IndexerError(
            f"{songs_dir} is not a folder." if songs_dir.exists() else f"There is no folder {songs_dir}."
        )
    found = Collection()
    for raw_path, entry in _walk(songs_dir, leave_out, found.unreadable):
        extension = _extension(entry.name)
        try:
            if raw_path.lower() == SONG_LIST_NAME.encode():
                found.song_list = Path(entry.path)
            elif extension not in (*MIDI_EXTENSIONS, ".zip"):
                found.other_files[extension] += 1
            elif not stat.S_ISREG((status := entry.stat()).st_mode):
                raise UnusableFile("not a regular file")
            elif extension == ".zip":
                _list_archive(raw_path, entry.path, status.st_size, found)
            else:
                # The change time gives away a replacement whose size and modification time were preserved.
                stamp = f"{status.st_size:x}.{status.st_mtime_ns:x}.{status.st_ctime_ns:x}"
                found.sources.append(Source(raw_path, entry.path, None, stamp))
        except Exception as error:
            found.unreadable.append(Skipped(path_text(raw_path), cause_of(error)))
    found.sources = sorted({source.path: source for source in found.sources}.values(), key=lambda source: source.path)
    return found


def _walk(root: Path, leave_out: Path, unreadable: list[Skipped]) -> Iterator[tuple[bytes, os.DirEntry[str]]]:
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
            unreadable.append(Skipped(path_text(prefix) or ".", cause_of(error)))
            continue
        for entry in entries:
            raw_path = prefix + os.fsencode(entry.name)
            if entry.is_symlink():
                if os.path.isdir(entry.path):  # noqa: PTH112 (unlike the others, it never raises)
                    links.append((raw_path + b"/", entry.path))
                    continue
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


def _list_archive(raw_path: bytes, file: str, size_bytes: int, found: Collection) -> None:
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
    if len(entries) > MAX_ARCHIVE_ENTRIES:
        raise UnusableFile(f"an archive of more than {MAX_ARCHIVE_ENTRIES:,} files")
    sources, unpacked_bytes = [], 0
    for position, entry in enumerate(entries):
        # Without the flag a name is in the packer's own encoding, and Python has read it as code page 437.
        name = entry.filename.replace("\\", "/") if entry.flag_bits & _UTF8_NAME_FLAG else entry.filename
        raw_name = name.encode("utf-8" if entry.flag_bits & _UTF8_NAME_FLAG else "cp437")
        extension = _extension(path_text(raw_name.rpartition(b"/")[2]))
        if extension in MIDI_EXTENSIONS:
            # A name such as ../song.mid must not become a path that leads out of the collection.
            steps = [step for step in raw_name.split(b"/") if step not in (b"", b".", b"..")]
            sources.append(Source(b"/".join([raw_path, *steps]), file, position, f"{entry.file_size:x}.{entry.CRC:x}"))
            unpacked_bytes += min(entry.file_size, MAX_FILE_BYTES)
        elif not entry.is_dir():
            found.other_files[extension] += 1
    if unpacked_bytes > max(MAX_ARCHIVE_EXPANSION * size_bytes, _ANY_ARCHIVE_MAY_UNPACK_BYTES):
        raise UnusableFile(f"an archive that unpacks to more than {MAX_ARCHIVE_EXPANSION} times its size")
    found.sources += sources


class SourceReader(ExitStack):
    """Reads sources, keeping the latest archive open because its files come one after another."""

    _archive: zipfile.ZipFile | None = None

    def read(self, source: Source) -> bytes:
        """The file's bytes, or just enough of them to show that it is too large."""
        if source.entry is None:
            with open(source.file, "rb") as stream:  # noqa: PTH123
                return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_FILE_BYTES) + 1)
        if self._archive is None or self._archive.fp is None or self._archive.filename != source.file:
            self.close()
            self._archive = self.enter_context(zipfile.ZipFile(source.file))
        entry = self._archive.infolist()[source.entry]
        if entry.flag_bits & _ENCRYPTED_FLAG:
            raise UnusableFile("protected by a password")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python unpacks the other methods without a bound on memory, or not at all.
            raise UnusableFile("packed by a method other than deflate: unpack the archive")
        with self._archive.open(entry) as packed:
            return packed.read(MAX_FILE_BYTES + 1)


def read_named_file(file: Path) -> bytes:
    """The bytes of one file, which may be named as `pack.zip/song.kar`."""
    archive = next((parent for parent in file.parents if parent.is_file()), None)
    if archive is None:
        with file.open("rb") as stream:
            return stream.read(MAX_FILE_BYTES + 1)
    found, wanted = Collection(), path_text(os.fsencode(file.relative_to(archive.parent).as_posix()))
    try:
        _list_archive(os.fsencode(archive.name), str(archive), archive.stat().st_size, found)
        with SourceReader() as reader:
            for source in found.sources:
                if source.path == wanted:
                    return reader.read(source)
    except Exception as error:
        raise UnusableFile(cause_of(error)) from error
    raise UnusableFile("the archive has no such MIDI file")


def cause_of(error: Exception) -> str:
    if isinstance(error, HumdexError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    if isinstance(error, zipfile.BadZipFile):
        return f"a damaged archive: {error}"
    return f"could not be read ({type(error).__name__}: {error})"
