"""A file's parts and the choice among them, for a person to read."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import MidiFile, Part
from humdex.formats.midi.reader import MIDI
from humdex.formats.parts.melody_choice import choose
from humdex.formats.reader import Reader, RecordingReader, WrittenSong
from humdex.formats.registry import READERS, reader_for_extension, reader_recognising
from humdex.formats.text_encoding import checked_encoding, decode_text
from humdex.indexer.collection.sources import open_named_file, path_text
from humdex.indexer.naming.names import Stated, names_of
from humdex.indexer.reading import without_short_melodies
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
    is_heard: bool = False  # in a recording, which does not say what plays it

    @property
    def instrument(self) -> str:
        if self.is_heard:
            return ""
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
    name, _, label = file.name.rpartition("#")
    if file.exists() or reader_for_extension(file.suffix) or not reader_for_extension(Path(name).suffix):
        name, label = file.name, ""
    reader = reader_for_extension(Path(name).suffix)
    try:
        with open_named_file(file.parent / name, codec) as opened:
            if isinstance(reader, RecordingReader):
                report = _report_on_recording(reader, opened, part, codec)
            else:
                data = opened.read(max(each.max_file_bytes for each in READERS if isinstance(each, Reader)) + 1)
                written = reader if isinstance(reader, Reader) else reader_recognising(data) or MIDI
                report = _report_on_written(written.open_song(data, label, codec), part, codec)
    except UnusableFile as error:
        raise UnusableFile(f"{file}: {error}.") from None
    stated = Stated(path_text(os.fsencode(name)), report.label, report.title, report.artist)
    [(title, artist)] = names_of([stated], codec)
    return replace(report, title=title, artist=artist)


def _report_on_written(song: WrittenSong, part: str, codec: str | None) -> MelodyReport:
    midi, stated = song.arrangement, part or song.stated_parts
    candidates = choose(midi, stated)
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
    return MelodyReport(song.title, candidates[0].line, reports, song.label, song.artist, song.lyrics)


def _report_on_recording(reader: RecordingReader, file: IO[bytes], part: str, codec: str | None) -> MelodyReport:
    """The line that was heard is shown as its only part."""
    if part:
        raise UnusableFile("a recording has no parts to choose from: leave out --part")
    tagged = reader.survey(file, codec).song
    heard, _ = reader.hear(file)
    song = without_short_melodies(tagged._replace(melodies=heard.melodies, problem=heard.problem))
    if not song.melodies:
        raise UnusableFile(song.problem)
    [melody] = song.melodies
    line = PartReport(_as_part(melody, "lead"), "", None, melody, "as heard", is_heard=True)
    return MelodyReport(song.title, melody, [line], "", song.artist, song.lyrics)


def _as_part(melody: Melody, label: str) -> Part:
    semitones, onset_seconds, duration_seconds, onset_beats, duration_beats = (
        values.astype(float) for values in vars(melody).values()
    )
    times = onset_seconds, onset_seconds + duration_seconds, onset_beats, onset_beats + duration_beats
    return Part(0, 0, 0, False, semitones, np.ones(len(melody)), *times, np.zeros(len(melody)), label)


def _name(midi: MidiFile, part: Part, codec: str | None) -> str:
    return decode_text(midi.track_names.get(part.track, b"")[:200].replace(b"\0", b""), codec).strip()
