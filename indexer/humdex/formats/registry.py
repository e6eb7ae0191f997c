"""The formats that humdex reads. A new one needs its `Reader` here, and nothing elsewhere."""

from humdex.formats.midi.reader import MIDI
from humdex.formats.reader import Reader

READERS = [MIDI]


def extensions() -> list[str]:
    return [extension for reader in READERS for extension in reader.extensions]


def reader_for_extension(extension: str) -> Reader | None:
    """`extension` has its dot, and may be in any letter case."""
    return next((reader for reader in READERS if extension.lower() in reader.extensions), None)


def reader_recognising(data: bytes) -> Reader | None:
    """The reader for a file that comes with no name."""
    return next((reader for reader in READERS if reader.recognises(data)), None)
