"""Whether a WAV file holds more audio than its header says, as it does when a recorder stops without finishing it."""

import re
import struct

_CHUNK_HEADER = struct.Struct("<4sI")
_CHUNK_NAME = re.compile(rb"[\w -]{4}")
_MOST_CHUNKS_BEFORE_AUDIO = 64
_MOST_STRAY_BYTES = 1024  # fewer than this after the audio are padding or an old tag


def understates_its_length(data: bytes) -> bool:
    """True if what follows the stated end of the audio is neither another chunk nor a tag."""
    if data[:4] != b"RIFF" or data[8:12] != b"WAVE":
        return False
    place = 12
    for _ in range(_MOST_CHUNKS_BEFORE_AUDIO):
        if len(data) - place < _MOST_STRAY_BYTES:
            break
        name, size = _CHUNK_HEADER.unpack_from(data, place)
        end = place + _CHUNK_HEADER.size + size
        place = end + size % 2
        if name == b"data":  # some writers leave out the byte that makes a chunk's length even
            return len(data) - place >= _MOST_STRAY_BYTES and not (_is_metadata(data, place) or _is_metadata(data, end))
    return False


def _is_metadata(data: bytes, place: int) -> bool:
    name, size = _CHUNK_HEADER.unpack_from(data, place)
    return name.startswith(b"ID3") or (_CHUNK_NAME.fullmatch(name) is not None and size <= len(data) - place)
