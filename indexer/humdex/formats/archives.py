"""Reading from zip archives within bounds."""

import struct
import zipfile
import zlib
from typing import IO

from humdex.formats.errors import UnusableFile

# What zipfile raises for a damaged archive.
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    ValueError,
    OverflowError,
)
_ENCRYPTED_FLAG = 0x1


def open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise UnusableFile("protected by a password")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python unpacks the other methods without a bound on memory, or not at all.
        raise UnusableFile("packed by a method other than deflate: unpack the archive")
    return archive.open(entry)
