"""A file's parts and the choice among them, for a person to read."""

import os
from dataclasses import dataclass
from pathlib import Path

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import MidiFile, Part, read_midi
from humdex.formats.parts.melody_choice import choose
from humdex.formats.text_encoding import checked_encoding, decode_text
from humdex.formats.titles import best_title, own_title
from humdex.indexer.collection.sources import read_named_file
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


def report_on(file: Path, *, part: str = "", encoding: str = "auto") -> MelodyReport:
    """Raises `UnusableFile` for a file that has no pitched notes, or no such part."""
    codec = checked_encoding(encoding)
    try:
        midi = read_midi(read_named_file(file, codec))
        candidates = choose(midi, part)
    except UnusableFile as error:
        raise UnusableFile(f"{file}: {error}.") from None
    reports = [
        PartReport(each.part, _name(midi, each.part, codec), None if part else each.chance, each.melody, each.reason)
        for each in sorted(candidates, key=lambda each: each.melody is None)
    ]
    weighed = {each.part.label for each in candidates}
    reports += [
        PartReport(other, _name(midi, other, codec), None, None, "" if part or other.is_drums else "too short")
        for other in midi.parts
        if other.label not in weighed
    ]
    title = best_title(own_title(midi, codec), os.fsencode(file.name), codec)
    return MelodyReport(title, candidates[0].line, reports)


def _name(midi: MidiFile, part: Part, codec: str | None) -> str:
    return decode_text(midi.track_names.get(part.track, b"")[:200].replace(b"\0", b""), codec).strip()
