"""What the reader of a file format declares, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from humdex.music.melody import Melody


class SongInFile(NamedTuple):
    """One song of a file. With no melodies, `problem` is the cause. With melodies, it is a warning."""

    melodies: Sequence[Melody]  # the likeliest tune first
    title: str = ""  # the song's own, if it has one that says anything
    problem: str = ""
    label: str = ""  # tells it from the file's other songs, as the 12 in `book.abc#12`


@dataclass(frozen=True)
class Reader:
    """One format. `read(data, part, encoding)` gives at least one song, or raises `UnusableFile`.

    `part` is the user's own choice of melody, or "". `encoding` is that of text which is not Unicode, or None to guess.
    `read` refuses more than `max_file_bytes`. Any other exception from it is a fault in humdex, and fails the build.
    """

    name: str
    extensions: tuple[str, ...]  # in lower case, with the dot
    recognises: Callable[[bytes], bool]  # by its bytes alone, and never another format's file
    is_whole: Callable[[bytes], bool]  # false for what a copy leaves when it stops halfway, if the format can tell
    read: Callable[[bytes, str, str | None], list[SongInFile]]
    max_file_bytes: int
    typical_cpu_seconds: float  # for one file; decides whether more processes are worth starting
    process_memory_bytes: int  # what a process needs to read the largest file
    revision: str  # the digest that tests/indexer/test_readers.py works out; files are read again when it changes
