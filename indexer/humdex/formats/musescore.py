"""MuseScore's own files, which are not read: their owner is told how to export them."""

from typing import NoReturn

from humdex.formats.errors import UnusableFile
from humdex.formats.musicxml.document import packed_names
from humdex.formats.reader import Reader
from humdex.formats.text_encoding import opening_text


def _recognises(data: bytes) -> bool:
    text = opening_text(data)
    is_plain = text.startswith("<?xml") and "<museScore" in text[:200]
    return is_plain or any(name.endswith(".mscx") for name in packed_names(data))


def _refuse(data: bytes, wanted: str, encoding: str | None) -> NoReturn:
    raise UnusableFile(
        "MuseScore's own format is not read: export it as MusicXML, with File > Export or mscore -o song.mxl song.mscz"
    )


MUSESCORE = Reader(
    name="MuseScore",
    extensions=(".mscz", ".mscx"),
    recognises=_recognises,
    is_whole=lambda data: True,
    read=_refuse,
    open_song=_refuse,
    max_file_bytes=0,
    typical_cpu_seconds=0.0,
    process_memory_bytes=100 << 20,
    revision="184ad1c52dda08e4",
)
