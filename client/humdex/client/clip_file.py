"""Turns a clip into a request. Telling audio from MIDI, and decoding either, is left to the engine."""

import io
import math
import os
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from humdex.client.errors import ClientError, explaining_file_errors
from humdex.v1.search_pb2 import PitchTrack, SearchRequest

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The server's limit, repeated so that a huge file is refused before it is read and sent.
MAX_CLIP_BYTES = 64 * 2**20
PITCH_FILE_FRAMES_PER_SECOND = 31.25

Clip: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | NDArray[Any]"


def clip_request(clip: Clip, sample_rate_hz: int | None = None) -> SearchRequest:
    """The request for a file, given by its path, by its bytes or open, or for an array of samples."""
    if hasattr(clip, "__array__"):
        from humdex.client.sample_array import pcm_of  # Only those who have an array should wait for NumPy.

        pcm = pcm_of(clip, sample_rate_hz)
        _check_size(pcm.data, "The array")
        return SearchRequest(pcm=pcm)
    if sample_rate_hz is not None:
        raise ClientError("sample_rate_hz goes only with a NumPy array of samples. A file states its own rate.")
    if isinstance(clip, str | os.PathLike):
        with explaining_file_errors(os.fspath(clip)), _opened(Path(clip)) as file:
            return read_clip(file, os.fspath(clip))
    if isinstance(clip, bytes | bytearray | memoryview):
        return read_clip(io.BytesIO(clip), "The clip")
    if not hasattr(clip, "read"):
        raise TypeError(f"A clip is a path, bytes, an open file or a NumPy array, not {type(clip).__name__}.")
    name = name if isinstance(name := getattr(clip, "name", None), str) else "The clip"
    if isinstance(clip.read(0), str):
        raise ClientError(f'{name} is open as text. Open it with "rb".')
    with explaining_file_errors(name):
        _rewind_if_at_end(clip)
        return read_clip(clip, name)


def _opened(path: Path) -> IO[bytes]:
    book, _, label = path.name.rpartition("#")
    if label and book.lower().endswith(".abc") and not path.exists() and path.with_name(book).is_file():
        raise ClientError(
            f"{path}: a search sends a whole file, and takes a book's first tune. To search for this one, "
            "write it out with `humdex melody BOOK#TUNE --write-midi tune.mid`, and search for that file."
        )
    return path.open("rb")


def _rewind_if_at_end(file: IO[bytes]) -> None:
    """A file that has just been written, or searched, is at its end. Any other position is the caller's choice."""
    if hasattr(file, "seekable") and file.seekable():
        position = file.tell()
        file.seek(position if file.read(1) else 0)


def read_clip(file: IO[bytes], name: str) -> SearchRequest:
    """The request for a file's contents. `name` tells a pitch file, and is used in errors."""
    pieces, room = [], MAX_CLIP_BYTES + 1
    while room and (piece := file.read(room)):  # An unbuffered pipe gives only what it holds so far.
        pieces.append(piece)
        room -= len(piece)
    data = b"".join(pieces)
    _check_size(data, name)
    if PurePath(name).suffix.lower() == ".pv":
        return SearchRequest(pitch=_parse_pitch_file(data, name))
    return SearchRequest(audio_file=data)


def _check_size(data: bytes, name: str) -> None:
    if len(data) > MAX_CLIP_BYTES:
        raise ClientError(f"{name} is larger than {MAX_CLIP_BYTES // 2**20} MiB. Cut it down to the humming.")
    if not data:
        raise ClientError(f"{name} is empty.")


def _parse_pitch_file(data: bytes, name: str) -> PitchTrack:
    import chardet  # Slow to import, and only pitch files need it.

    encoding = chardet.detect(data)["encoding"]
    if encoding is None:
        raise ClientError(f"{name} is not text. A .pv file holds one MIDI pitch a line, with 0 for silence.")
    track = PitchTrack(frames_per_second=PITCH_FILE_FRAMES_PER_SECOND)
    for number, line in enumerate(data.decode(encoding, "replace").splitlines(), start=1):
        if not line.strip():
            continue
        try:
            semitones = float(line)
        except ValueError:
            semitones = math.nan
        if not math.isfinite(semitones):
            raise ClientError(
                f"{name}, line {number}: {line.strip()[:40]!r} is not a pitch. "
                "Each line holds one MIDI pitch, such as 60.5, or 0 for silence."
            )
        track.semitones.append(semitones)
    return track
