"""An index's files: written under new names, made current by one rename, and checked before use."""

import gzip
import hashlib
import io
import json
import mmap
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import faiss
import filelock
import numpy as np
import xxhash
from numpy.typing import NDArray

from humdex.indexer.errors import DamagedIndex, IndexerError, UnusableIndex

FORMAT_VERSION = 3
MANIFEST_NAME = "humdex-index.json"
JOURNAL_NAME = "humdex-transcribed"
_LOCK_NAME = "humdex-index.lock"
_GENERATION_FILE = re.compile(r"humdex-([0-9a-f]{16})\.[\w.-]+\.(?:npy|faiss|json|gz|bin)")

# What systems put in a folder that its owner thinks of as empty.
CLUTTER = re.compile(r"\..*|lost\+found|Thumbs\.db|desktop\.ini")

_MOST_NPY_HEADER_BYTES = 4096
_LEAST_MAPPED_BYTES = 8 << 20
_RENAME_PATIENCE_SECONDS = 10.0

Result = TypeVar("Result")
_Write = Callable[[bytes | memoryview], int]


@dataclass(frozen=True)
class Generation:
    """One complete version of an index. `files` gives the checksum of each, and `facts` is the caller's own."""

    folder: Path
    name: str = field(default_factory=lambda: secrets.token_hex(8))
    files: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION
    _verified: set[str] = field(default_factory=set, compare=False)

    @classmethod
    def current(cls, folder: Path) -> "Generation":
        try:
            manifest = json.loads((folder / MANIFEST_NAME).read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise UnusableIndex(
                    f"The index in {folder} has format {manifest['format_version']}, and this humdex reads up to "
                    f"format {FORMAT_VERSION}. Upgrade humdex, or index into a new folder."
                )
            if manifest.pop("checksum") != _checksum_of_json(manifest):
                raise _damaged(folder, f"{MANIFEST_NAME} has been altered")
            return cls(folder, manifest["generation"], manifest["files"], manifest["facts"], manifest["format_version"])
        except (FileNotFoundError, NotADirectoryError):
            raise UnusableIndex(f"No index in {folder}. Build one with: humdex index SONGS_DIR {folder}") from None
        except OSError as error:
            raise UnusableIndex(f"Cannot read the index in {folder}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise _damaged(folder, f"{MANIFEST_NAME} cannot be read") from None

    @classmethod
    def use_current(cls, folder: Path, use: Callable[["Generation"], Result]) -> Result:
        """Call `use`, and again if an indexer replaces the generation and removes its files meanwhile."""
        while True:
            generation = cls.current(folder)
            try:
                return use(generation)
            except (DamagedIndex, FileNotFoundError):
                if cls.current(folder).name == generation.name:
                    raise

    def check(self) -> None:
        """Verify each file that has not been read."""
        for file in sorted(self.files.keys() - self._verified):
            with self._opened(file) as stream:
                self._verify(file, _checksum(stream))

    def path(self, file: str) -> Path:
        return self.folder / f"humdex-{self.name}.{file}"

    def size_bytes(self) -> int:
        return sum(self.path(file).stat().st_size for file in self.files)

    def read_json(self, file: str) -> Any:
        return json.loads(gzip.decompress(self._read(file).data))

    def read_array(self, file: str) -> NDArray[Any]:
        # np.load would make a second copy of the bytes that were checked.
        data = self._read(file)
        header = io.BytesIO(data[:_MOST_NPY_HEADER_BYTES].data)
        np.lib.format.read_magic(header)
        shape, _, dtype = np.lib.format.read_array_header_1_0(header)
        return data[header.tell() :].view(dtype).reshape(shape)

    def map_bytes(self, file: str) -> NDArray[np.uint8]:
        """For a large file of which little is used at a time. It takes memory only where the system has some to spare.

        What is mapped is a nameless copy, because a process dies if a file that it has mapped is written over.
        """
        with self._opened(file) as stream:
            if os.fstat(stream.fileno()).st_size >= _LEAST_MAPPED_BYTES:
                # With no room for temporary files, as in some containers, it is read into memory.
                with suppress(OSError), tempfile.TemporaryFile() as copy:
                    shutil.copyfileobj(stream, copy)
                    copy.seek(0)
                    self._verify(file, _checksum(copy))
                    return np.frombuffer(mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        return self._read(file)

    def read_vectors(self, file: str) -> faiss.Index:
        reader = faiss.PyCallbackIOReader(io.BytesIO(self._read(file).tobytes()).read)  # type: ignore[attr-defined]
        return faiss.read_index(reader)

    def write_json(self, file: str, value: object) -> None:
        self._write(file, lambda write: write(gzip.compress(json.dumps(value).encode(), compresslevel=1)))

    def write_array(self, file: str, array: NDArray[Any]) -> None:
        # np.save would hide why a write failed, and the user needs to hear that the disk is full.
        values, header = np.ascontiguousarray(array), io.BytesIO()
        np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(values))
        self._write(file, lambda write: write(header.getvalue()) + write(values.data))

    def write_bytes(self, file: str, pieces: Iterable[bytes]) -> list[int]:
        """Writes them end to end, holding one at a time, and gives their lengths."""
        lengths: list[int] = []
        self._write(file, lambda write: lengths.extend(map(write, pieces)))
        return lengths

    def write_vectors(self, file: str, vectors: faiss.Index) -> None:
        writer = faiss.PyCallbackIOWriter  # type: ignore[attr-defined]
        self._write(file, lambda write: faiss.write_index(vectors, writer(write)))

    def make_current(self) -> None:
        manifest = {"format_version": FORMAT_VERSION, "generation": self.name, "facts": self.facts, "files": self.files}
        text = json.dumps({**manifest, "checksum": _checksum_of_json(manifest)}, indent=1)
        self._write("manifest.json", lambda write: write(text.encode()))
        del self.files["manifest.json"]
        _flush_names(self.folder)
        _rename_over(self.path("manifest.json"), self.folder / MANIFEST_NAME)
        _flush_names(self.folder)

    def _write(self, file: str, produce: Callable[[_Write], object]) -> None:
        checksum = xxhash.xxh3_64()
        with self.path(file).open("xb") as stream:

            def write(data: bytes | memoryview) -> int:
                checksum.update(data)
                return stream.write(data)

            produce(write)
            stream.flush()
            os.fsync(stream.fileno())
        self.files[file] = checksum.hexdigest()

    def _read(self, file: str) -> NDArray[np.uint8]:
        """FAISS and the kernels trust what they are given, so they get a private copy, and it is what is checked."""
        with self._opened(file) as stream:
            data = np.empty(os.fstat(stream.fileno()).st_size, np.uint8)
            stream.readinto(data.data)
        data.flags.writeable = False
        self._verify(file, xxhash.xxh3_64_hexdigest(data.data))
        return data

    def _verify(self, file: str, checksum: str) -> None:
        if checksum != self.files[file]:
            raise _damaged(self.folder, f"{self.path(file).name} is cut short or altered")
        self._verified.add(file)

    @contextmanager
    def _opened(self, file: str) -> Iterator[io.BufferedReader]:
        path = self.path(file)
        if file not in self.files:
            raise _damaged(self.folder, f"{MANIFEST_NAME} does not list {file}")
        try:
            with path.open("rb") as stream:
                yield stream
        except FileNotFoundError:
            raise _damaged(self.folder, f"{path.name} is missing") from None
        except OSError as error:
            raise UnusableIndex(f"Cannot read {path}: {error.strerror}.") from None


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold the right to write an index in `folder`, and clear away unused generations before and after."""
    if folder.exists() and not folder.is_dir():
        raise IndexerError(f"{folder} is a file. An index needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    _refuse_if_in_other_use(folder)
    lock = filelock.FileLock(folder / _LOCK_NAME, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise IndexerError(f"Another humdex is already indexing into {folder}. Wait for it to finish.") from None
    try:
        _remove_unused(folder)
        yield
    finally:
        _remove_unused(folder)
        lock.release()


def _refuse_if_in_other_use(folder: Path) -> None:
    names = sorted(path.name for path in folder.iterdir() if not CLUTTER.fullmatch(path.name))
    if names and not any(name in (_LOCK_NAME, JOURNAL_NAME) or _GENERATION_FILE.fullmatch(name) for name in names):
        with suppress(DamagedIndex):
            if MANIFEST_NAME in names and Generation.current(folder):
                return
        raise IndexerError(
            f"{folder} holds other files, such as {names[0]}, and no index. Give a new or empty folder for the index, "
            "after the folder of songs: humdex index SONGS_DIR INDEX_DIR"
        )


def _remove_unused(folder: Path) -> None:
    try:
        current = Generation.current(folder).name if (folder / MANIFEST_NAME).exists() else None
    except UnusableIndex:
        return
    for path in folder.iterdir():
        match = _GENERATION_FILE.fullmatch(path.name)
        if match and match[1] != current:
            # Windows keeps a file that a server is reading. A later run removes it.
            with suppress(OSError):
                path.unlink()


def _rename_over(new: Path, old: Path) -> None:
    """Windows refuses while anyone has `old` open, as a server does for a moment each time that it looks."""
    deadline = time.monotonic() + _RENAME_PATIENCE_SECONDS
    while True:
        try:
            new.replace(old)
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _flush_names(folder: Path) -> None:
    """Make new names survive a power cut. Windows and some network drives have no way to ask for that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _checksum(stream: Any) -> str:
    return hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest()


def _checksum_of_json(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def _damaged(folder: Path, cause: str) -> DamagedIndex:
    return DamagedIndex(
        f"The index in {folder} is damaged: {cause}. Build it again with: humdex index SONGS_DIR {folder}"
    )
