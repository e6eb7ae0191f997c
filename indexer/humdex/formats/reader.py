"""What the reader of a file format declares, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

from humdex.audio.mix.transcription import Transcription
from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import MidiFile
from humdex.formats.parts.melody_choice import choose_melodies
from humdex.music.melody import Melody


class SongInFile(NamedTuple):
    """One song of a file. With no melodies, `problem` is the cause. With melodies, it is a warning."""

    melodies: Sequence[Melody]  # the likeliest tune first
    title: str = ""  # the song's own, if it has one that says anything
    problem: str = ""
    label: str = ""  # tells it from the file's other songs, as the 12 in `book.abc#12`
    artist: str = ""  # as the file states it: a score's composer, or the artist of a karaoke header
    lyrics: tuple[str, ...] = ()  # lines of whole words


class WrittenSong(NamedTuple):
    """A song with all of its parts, before the choice of melody."""

    arrangement: MidiFile
    title: str = ""
    label: str = ""
    artist: str = ""
    lyrics: tuple[str, ...] = ()
    stated_parts: str = ""  # those that the file itself shows to be the tune, if it does

    def with_melodies(self, part: str) -> SongInFile:
        """`part` is the user's own choice, or ""."""
        try:
            melodies, problem = choose_melodies(self.arrangement, part or self.stated_parts), ""
        except UnusableFile as error:
            melodies = choose_melodies(self.arrangement, self.stated_parts)
            problem = f"{error}, so its melody was chosen automatically"
        return SongInFile(melodies, self.title, problem, self.label, self.artist, self.lyrics)


class Survey(NamedTuple):
    """What can be known of a recording without decoding it."""

    song: SongInFile  # as its tags have it, with no melodies
    digest: str  # of its audio, so a file keeps it when it is retagged
    seconds: float


@dataclass(frozen=True, kw_only=True)
class Format:
    """What the indexer needs to know of any kind of file.

    A reader raises `UnusableFile`, as it does for more than `max_file_bytes`. Any other exception from it is a fault in
    humdex, and fails the build.
    """

    name: str
    extensions: tuple[str, ...]  # in lower case, with the dot
    max_file_bytes: int
    typical_cpu_seconds: float  # for one file; decides whether more processes are worth starting
    process_memory_bytes: int  # what a process needs to read the largest file
    revision: str  # files are read again when it changes
    states_titles: bool = False  # it has a field for the title, which is then better than the file's name
    marks_its_end: bool = True  # if not, being whole is only a hint, to be weighed with what the file held before


@dataclass(frozen=True, kw_only=True)
class Reader(Format):
    """A format of written music, whose files are read whole. `read(data, part, encoding)` gives at least one song.

    `part` is the user's own choice of melody, or "". `encoding` is that of text which is not Unicode, or None to guess.
    `open_song(data, label, encoding)` gives the song with that label, or for "" the first, and reads no other.
    Its revision is the digest that tests/indexer/test_readers.py works out.
    """

    recognises: Callable[[bytes], bool]  # by its bytes alone, and never another format's file
    is_whole: Callable[[bytes], bool]  # false for what a copy leaves when it stops halfway, if the format can tell
    read: Callable[[bytes, str, str | None], list[SongInFile]]
    open_song: Callable[[bytes, str, str | None], WrittenSong]
    shared_extensions: tuple[str, ...] = ()  # unrelated files have these too: `recognises` tells from their opening


@dataclass(frozen=True, kw_only=True)
class RecordingReader(Format):
    """Audio, which is read as a stream. `survey(file, encoding)` is quick.

    `hear(file)` is slow. It gives the transcription, and the digest of the audio that it heard.
    """

    survey: Callable[[IO[bytes], str | None], Survey]
    hear: Callable[[IO[bytes]], tuple[Transcription, str]]
