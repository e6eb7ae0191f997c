"""The formats that humdex reads. A new one needs its `Reader` here, and nothing elsewhere."""

from humdex.formats.abc.reader import ABC
from humdex.formats.midi.reader import MIDI
from humdex.formats.musescore import MUSESCORE
from humdex.formats.musicxml.reader import MUSICXML
from humdex.formats.reader import Format, Reader, RecordingReader
from humdex.formats.recording.reader import RECORDING

READERS: list[Format] = [MIDI, MUSESCORE, MUSICXML, ABC, RECORDING]


def extensions() -> list[str]:
    """Those of the files that can be indexed."""
    return [extension for reader in READERS if reader is not MUSESCORE for extension in reader.extensions]


def reader_for_extension(extension: str) -> Format | None:
    """`extension` has its dot, and may be in any letter case."""
    return next((reader for reader in READERS if extension.lower() in reader.extensions), None)


def reader_for_path(path: str) -> Format | None:
    """For the path of a file in an index, which ends in such as ~1 if it has a namesake."""
    return reader_for_extension("." + path.rpartition(".")[2].partition("~")[0])


def names_a_recording(path: str) -> bool:
    return isinstance(reader_for_path(path), RecordingReader)


def reader_recognising(data: bytes) -> Reader | None:
    """The reader for written music that comes with no name. Audio has none."""
    return next((reader for reader in READERS if isinstance(reader, Reader) and reader.recognises(data)), None)
