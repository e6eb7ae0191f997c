"""ABC as a format of the registry."""

import re

from humdex.formats.abc.book import Tune, tunes_of
from humdex.formats.abc.tune import score_of
from humdex.formats.errors import UnusableFile
from humdex.formats.notation.song import song_of
from humdex.formats.reader import Reader, SongInFile, WrittenSong
from humdex.formats.text_encoding import declared_encoding, decode_document, opening_text

MAX_FILE_BYTES = 32 << 20
MAX_BOOK_NOTES = 10_000_000

_CHARSET = re.compile(rb"(?:%%|I:)abc-charset +([\w-]{1,20})")
_HEADER_FIELD, _KEY_FIELD = (re.compile(rf"(?:^|[\r\n])[ \t]{{0,40}}{letter}:") for letter in ("[XTML]", "K"))


def _recognises(data: bytes) -> bool:
    text = opening_text(data)
    is_other_format = "\0" in text or text.lstrip().startswith("<")
    return not is_other_format and bool(_HEADER_FIELD.search(text) and _KEY_FIELD.search(text))


def _ends_cleanly(data: bytes) -> bool:
    """With a line break or a closing bar line. UTF-16 may put one zero after either."""
    return data[-8:].removesuffix(b"\0").rstrip(b" \t\x1a").endswith((b"\n", b"\r", b"|]", b"||", b":|"))


def _tunes(data: bytes, encoding: str | None) -> list[Tune]:
    if len(data) > MAX_FILE_BYTES:
        raise UnusableFile(f"larger than {MAX_FILE_BYTES >> 20} MiB")
    tunes = tunes_of(decode_document(data, declared_encoding(_CHARSET, data) or encoding))
    if not tunes:
        raise UnusableFile("not an ABC file: no line starts with X: or K:" if data else "the file is empty")
    return tunes if len(tunes) > 1 else [tunes[0]._replace(label="")]


def _read(data: bytes, part: str, encoding: str | None) -> list[SongInFile]:
    songs, notes = [], 0
    for tune in _tunes(data, encoding):
        try:
            if notes > MAX_BOOK_NOTES:
                raise UnusableFile(f"the tunes before it have more than {MAX_BOOK_NOTES:,} notes: split the book")
            song = song_of(score_of(tune.lines), tune.label)
            notes += sum(map(len, song.arrangement.parts))
            songs.append(song.with_melodies(part))
        except UnusableFile as error:
            songs.append(SongInFile((), problem=str(error), label=tune.label))
    return songs


def _open_song(data: bytes, label: str, encoding: str | None) -> WrittenSong:
    tunes = _tunes(data, encoding)
    tune = next((tune for tune in tunes if label in ("", tune.label)), None)
    if tune is None:
        labels = ", ".join(tune.label for tune in tunes[:12]) + ", ..." * (len(tunes) > 12)
        raise UnusableFile(f"it has no such tune (its tunes are {labels})" if labels else "it has one tune: drop the #")
    return song_of(score_of(tune.lines), tune.label)


ABC = Reader(
    name="ABC",
    extensions=(".abc",),
    recognises=_recognises,
    is_whole=_ends_cleanly,
    read=_read,
    open_song=_open_song,
    max_file_bytes=MAX_FILE_BYTES,
    typical_cpu_seconds=0.02,
    process_memory_bytes=600 << 20,
    revision="25da293a6e7e971f",
    states_titles=True,
    marks_its_end=False,
)
