"""The formats that humdex reads. A new one needs its `Reader` here, and nothing elsewhere."""

from humdex.formats.abc.reader import ABC
from humdex.formats.midi.reader import MIDI
from humdex.formats.musescore import MUSESCORE
from humdex.formats.musicxml.reader import MUSICXML
from humdex.formats.reader import Reader

READERS = [MIDI, MUSESCORE, MUSICXML, ABC]


def extensions() -> list[str]:
    """Those of the files that can be indexed."""
    return [extension for reader in READERS if reader is not MUSESCORE for extension in reader.extensions]


def reader_for_extension(extension: str) -> Reader | None:
    """`extension` has its dot, and may be in any letter case."""
    return next((reader for reader in READERS if extension.lower() in reader.extensions), None)


def reader_recognising(data: bytes) -> Reader | None:
    """The reader for a file that comes with no name."""
    return next((reader for reader in READERS if reader.recognises(data)), None)
