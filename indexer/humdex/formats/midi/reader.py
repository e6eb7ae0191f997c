"""MIDI as a format of the registry."""

from humdex.formats.midi.file import MAX_FILE_BYTES, read_midi
from humdex.formats.midi.lyrics import karaoke_artist, lyrics_of
from humdex.formats.reader import Reader, SongInFile, WrittenSong
from humdex.formats.titles import own_title

_MACBINARY_HEADER_BYTES = 128
_TRACK_COUNT = slice(6, 8)  # after "MThd"
_END_OF_TRACK = b"\xff\x2f\x00"


def _recognises(data: bytes) -> bool:
    # A MacBinary header opens with a zero, and then the length of the file's name.
    in_macbinary = len(data) > _MACBINARY_HEADER_BYTES and data[0] == 0 and 1 <= data[1] <= 63
    start = _MACBINARY_HEADER_BYTES if in_macbinary else 0
    return data.startswith(b"MThd", start) or (data.startswith(b"RIFF", start) and data.startswith(b"RMID", start + 8))


def _is_whole(data: bytes) -> bool:
    """Whether as many tracks end as the header announces."""
    _, _, rest = data.partition(b"MThd")
    return data.count(_END_OF_TRACK) >= max(1, int.from_bytes(rest[_TRACK_COUNT]))


def _open_song(data: bytes, label: str, encoding: str | None) -> WrittenSong:
    midi = read_midi(data)
    return WrittenSong(
        midi, own_title(midi, encoding), artist=karaoke_artist(midi, encoding), lyrics=lyrics_of(midi, encoding)
    )


def _read(data: bytes, part: str, encoding: str | None) -> list[SongInFile]:
    return [_open_song(data, "", encoding).with_melodies(part)]


MIDI = Reader(
    name="MIDI",
    extensions=(".mid", ".midi", ".kar", ".rmi", ".smf"),
    recognises=_recognises,
    is_whole=_is_whole,
    read=_read,
    open_song=_open_song,
    max_file_bytes=MAX_FILE_BYTES,
    typical_cpu_seconds=0.002,
    process_memory_bytes=500 << 20,  # measured with 500,000 notes and as many lyrics
    revision="766ab590ed216d67",
)
