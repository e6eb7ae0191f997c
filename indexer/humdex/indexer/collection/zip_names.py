"""The name of an entry in a zip archive, however its packer wrote it."""

import re
import struct
import zlib
from zipfile import ZipInfo

from humdex.formats.text_encoding import encoding_of

_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
_WESTERN_ENCODINGS = (None, "cp437", "cp850", "cp1252")
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
_CP437_LETTERS = re.compile(rb"[A-Za-z\x80-\x9a\xa0-\xa5\xe1]+")


def entry_name(entry: ZipInfo, encoding: str | None) -> bytes:
    """The name with "/" between folders: in UTF-8, or else in the packer's local code page, as a file's name may be."""
    # `filename` differs between versions of Python and between systems.
    stored = entry.orig_filename.encode("utf-8" if entry.flag_bits & _UTF8_FLAG else "cp437")
    name = (_unicode_path(entry.extra, stored) or stored).partition(b"\0")[0]
    if not _is_valid(name, "utf-8") and encoding in _WESTERN_ENCODINGS and _is_code_page_437(name):
        name = name.decode("cp437").encode()
    if b"\\" not in name or _is_valid(name, "utf-8"):
        return name.replace(b"\\", b"/")
    # In Shift-JIS, GBK and Big5 the byte of a backslash can be the second half of a character.
    codec = encoding_of(name, encoding)
    return re.sub(rb"\\", lambda at: b"/" if name[: at.end()].decode(codec, "replace")[-1] == "\\" else at[0], name)


def _unicode_path(extra: bytes, stored_name: bytes) -> bytes:
    """Info-ZIP's field: version 1, the checksum of the name that it stands for, and that name in UTF-8."""
    at = 0
    while at + 4 <= len(extra):
        field, size = struct.unpack_from("<HH", extra, at)
        content = extra[at + 4 : at + 4 + size]
        if field == _UNICODE_PATH_FIELD and content[:5] == struct.pack("<BI", 1, zlib.crc32(stored_name)):
            return content[5:]
        at += 4 + size
    return b""


def _is_code_page_437(name: bytes) -> bool:
    """The format prescribes it, but many packers write their own code page, which does not give Western words.

    Kanji can pass for accented letters, but never with more plain letters than accented ones.
    """
    return all(
        _CP437_LETTERS.fullmatch(word)
        and (2 * sum(byte >= 0x80 for byte in word) < len(word) or not _is_valid(word, "cp932"))
        for word in _WORD.findall(name)
    )


def _is_valid(raw: bytes, codec: str) -> bool:
    return "\ufffd" not in raw.decode(codec, "replace")
