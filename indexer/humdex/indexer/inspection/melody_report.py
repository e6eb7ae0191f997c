"""A file's parts and the choice among them, for a person to read."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import MidiFile, Part
from humdex.formats.midi.reader import MIDI
from humdex.formats.parts.melody_choice import choose
from humdex.formats.reader import WrittenSong
from humdex.formats.registry import reader_for_extension, reader_recognising
from humdex.formats.text_encoding import checked_encoding, decode_text
from humdex.indexer.collection.sources import path_text, read_named_file
from humdex.indexer.naming.names import Stated, names_of
from humdex.music.melody import Melody
from humdex.music.units import note_name

# General MIDI's programs come in families of eight.
_FAMILIES = (
    *("piano", "mallets", "organ", "guitar", "bass", "strings", "ensemble", "brass"),
    *("reed", "pipe", "synth lead", "synth pad", "synth effect", "folk", "percussion", "sound effect"),
)


@dataclass(frozen=True)
class PartReport:
    """`melody` is what would be indexed of the part. `chance` is None for a part that was not weighed."""

    part: Part
    name: str
    chance: float | None
    melody: Melody | None
    reason: str

    @property
    def instrument(self) -> str:
        return "drums" if self.part.is_drums else _FAMILIES[self.part.program // 8]

    @property
    def range(self) -> str:
        return f"{note_name(self.part.semitones.min())}-{note_name(self.part.semitones.max())}"


@dataclass(frozen=True)
class MelodyReport:
    """The parts are in order of choice, so the first has the likeliest tune."""

    title: str
    melody: Melody
    parts: list[PartReport]
    label: str  # of a tune in a book
    artist: str
    lyrics: tuple[str, ...]


def report_on(file: Path, *, part: str = "", encoding: str = "auto") -> MelodyReport:
    """`file` may name a tune, as in `book.abc#12`. Raises `UnusableFile` for no pitched notes, or no such part."""
    codec = checked_encoding(encoding)
    try:
        song, file_name = _song_at(file, codec)
        midi, stated = song.arrangement, part or song.stated_parts
        candidates = choose(midi, stated)
    except UnusableFile as error:
        raise UnusableFile(f"{file}: {error}.") from None
    if stated and not part:
        candidates = [replace(each, reason="it is sung") for each in candidates]
    reports = [
        PartReport(each.part, _name(midi, each.part, codec), None if stated else each.chance, each.melody, each.reason)
        for each in sorted(candidates, key=lambda each: each.melody is None)
    ]
    weighed = {each.part.label for each in candidates}
    reports += [
        PartReport(other, _name(midi, other, codec), None, None, "" if stated or other.is_drums else "too short")
        for other in midi.parts
        if other.label not in weighed
    ]
    [(title, artist)] = names_of(
        [Stated(path_text(os.fsencode(file_name)), song.label, song.title, song.artist)], codec
    )
    return MelodyReport(title, candidates[0].line, reports, song.label, artist, song.lyrics)


def _song_at(path: Path, codec: str | None) -> tuple[WrittenSong, str]:
    """The song, and the name of its file."""
    name, _, label = path.name.rpartition("#")
    if path.exists() or reader_for_extension(path.suffix) or not reader_for_extension(Path(name).suffix):
        name, label = path.name, ""
    data = read_named_file(path.parent / name, codec)
    reader = reader_for_extension(Path(name).suffix) or reader_recognising(data) or MIDI
    return reader.open_song(data, label, codec), name


def _name(midi: MidiFile, part: Part, codec: str | None) -> str:
    return decode_text(midi.track_names.get(part.track, b"")[:200].replace(b"\0", b""), codec).strip()
