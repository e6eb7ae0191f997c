"""The parts that a user names, as in "2:3", "2:3 4", "2:3&2:4" or "all"."""

import re

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import ALL_PARTS, TOGETHER, MidiFile, Part, played_together


def named_parts(midi: MidiFile, wanted: str) -> list[Part]:
    # A spreadsheet takes 2:3 for a time of day, and saves it as 02:03:00 or 2:03:00 AM.
    if time := re.fullmatch(r"(\d\d?):(\d\d)(?::00)?\s?([AP]M)?", wanted):
        hour = int(time[1]) % 12 + 12 * (time[3] == "PM") if time[3] else int(time[1])
        wanted = f"{hour}:{int(time[2])}"
    parts: dict[str, Part] = {}
    for word in re.split(r"[\s,;+|]+", wanted.strip()):
        named = list(
            {part.label: part for label in word.split(TOGETHER) for part in _parts_called(midi, label)}.values()
        )
        parts.update((part.label, part) for part in ([played_together(named)] if TOGETHER in word else named))
    return list(parts.values())


def _parts_called(midi: MidiFile, label: str) -> list[Part]:
    pitched = [part for part in midi.parts if not part.is_drums]
    if label.lower() == ALL_PARTS and pitched:
        return [played_together(pitched, ALL_PARTS)]
    if match := re.fullmatch(r"(\d{1,4})(?:\.0|:(\d{1,2}))?", label):
        track, channel = int(match[1]), match[2] and int(match[2])
        if named := [part for part in midi.parts if part.track == track and channel in (None, part.channel)]:
            return named
    labels = ", ".join(part.label for part in midi.parts[:32])
    raise UnusableFile(f'it has no part "{label}" (its parts, as track:channel, are {labels})')
