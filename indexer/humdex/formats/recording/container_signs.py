"""What a recording's container says of it that FFmpeg does not pass on."""

import os
import re
import struct
import uuid
from typing import IO

_MOST_HEADER_BYTES = 16 << 20
_MOST_BOXES = 64

_MP4_BOX = struct.Struct(">I4sQ")  # its size, its kind, and its size again if that needs 64 bits
_MP4_ENCRYPTED_AUDIO = re.compile(rb"stsd.{12}(?:enca|drms|aavd)", re.DOTALL)
_ASF_HEADER, _ASF_FILE_PROPERTIES, *_ASF_ENCRYPTION = (
    uuid.UUID(name).bytes_le
    for name in (
        "75B22630-668E-11CF-A6D9-00AA0062CE6C",
        "8CABDCA1-A947-11CF-8EE4-00C00C205365",
        "2211B3FB-BD23-11D2-B4B7-00A0C955FC6E",
        "298AE614-2622-4C17-B935-DAE07EE9289C",
    )
)
_ASF_FILE_SIZE = slice(24, 32)  # after the name of the file's properties
_OGG_PAGE_HEADER_BYTES, _OGG_LONGEST_PAGE_BYTES = 27, 65_307
# A recorder that cannot go back to its header writes a size close to 2 or 4 GiB there.
_LEAST_UNKNOWN_SIZE = 0x7F00_0000
LEAST_WHOLE_SHARE = 0.9  # of the length that a header states; encoders and taggers leave it a little wrong


def is_protected(file: IO[bytes]) -> bool:
    """Whether it is an MP4 or WMA file whose audio is encrypted."""
    if header := _asf_header(file):
        return any(mark in header for mark in _ASF_ENCRYPTION)
    return _bytes_at(file, 4, 4) == b"ftyp" and bool(_MP4_ENCRYPTED_AUDIO.search(_mp4_movie_box(file)))


def is_cut_short(file: IO[bytes]) -> bool:
    """Whether it is a WAV, AIFF, WMA, Ogg or MP4 file that stops before its stated end."""
    opening, size = _bytes_at(file, 0, 8), file.seek(0, os.SEEK_END)
    if opening.startswith((b"RIFF", b"FORM")):
        stated = int.from_bytes(opening[4:], "little" if opening.startswith(b"RIFF") else "big")
        return size < LEAST_WHOLE_SHARE * stated and stated < _LEAST_UNKNOWN_SIZE
    if header := _asf_header(file):
        _, _, properties = header.partition(_ASF_FILE_PROPERTIES)
        return size < LEAST_WHOLE_SHARE * int.from_bytes(properties[_ASF_FILE_SIZE], "little")
    if opening.startswith(b"OggS"):
        tail = _bytes_at(file, max(0, size - _OGG_LONGEST_PAGE_BYTES), _OGG_LONGEST_PAGE_BYTES)
        if (start := tail.rfind(b"OggS\0")) < 0:  # a tagger has put something long after the last page
            return False
        page = tail[start:]
        lengths_end = _OGG_PAGE_HEADER_BYTES + sum(page[_OGG_PAGE_HEADER_BYTES - 1 : _OGG_PAGE_HEADER_BYTES])
        return len(page) < lengths_end + sum(page[_OGG_PAGE_HEADER_BYTES:lengths_end])
    return opening[4:] == b"ftyp" and not _mp4_movie_box(file)


def _asf_header(file: IO[bytes]) -> bytes:
    opening = _bytes_at(file, 0, 24)
    return _bytes_at(file, 0, int.from_bytes(opening[16:], "little")) if opening.startswith(_ASF_HEADER) else b""


def _mp4_movie_box(file: IO[bytes]) -> bytes:
    """It describes the tracks, and often comes last."""
    place, end = 0, file.seek(0, os.SEEK_END)
    for _ in range(_MOST_BOXES):
        if end - place < _MP4_BOX.size:
            break
        size, kind, long_size = _MP4_BOX.unpack(_bytes_at(file, place, _MP4_BOX.size))
        size = {0: end - place, 1: long_size}.get(size, size)
        if kind == b"moov":
            return _bytes_at(file, place, size)
        place += size
    return b""


def _bytes_at(file: IO[bytes], place: int, count: int) -> bytes:
    file.seek(place)
    return file.read(min(count, _MOST_HEADER_BYTES))
