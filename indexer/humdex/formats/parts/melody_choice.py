"""Which parts of a file carry its tune."""

import re
from dataclasses import dataclass, replace

import numpy as np

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import ALL_PARTS, MidiFile, Part, played_together, read_midi
from humdex.formats.parts import hints as part_hints
from humdex.formats.parts.top_voice import top_voice
from humdex.formats.parts.traits import WEIGHTS, figures, is_unpitched, traits_of
from humdex.music.melody import Melody


@dataclass(frozen=True)
class Choosing:
    """Each further melody rescues some songs, and costs every search time and rivals."""

    most_melodies: int = 4
    fewest_notes: int = 8  # a shorter part or passage is not a tune, unless the file has nothing longer
    doubt: float = 0.04  # a part this likely to be the tune, next to the best, is indexed too
    new_share: float = 0.2  # a part with fewer figures of its own doubles one that is chosen already
    handover_seconds: float = 8.0  # during a longer rest, another instrument may have the tune
    handover_log_odds: float = 2.5  # how much less tuneful than the best that instrument may be


CHOOSING = Choosing()
_TUNEFULNESS_WEIGHTS = WEIGHTS._replace(playing_time=0, waits_for_intro=0, first_part=0, conventional_channel=0)


@dataclass(frozen=True)
class Candidate:
    """A part and its top voice. `melody` is what is indexed of it, if anything, and `reason` says why."""

    part: Part
    line: Melody
    hint_log_odds: float = 0.0
    chance: float = 1.0
    tunefulness: float = 0.0  # log odds, leaving out when, where and for how long it plays
    melody: Melody | None = None
    reason: str = ""


def melodies_of(data: bytes) -> list[Melody]:
    """The melodies in the bytes of a MIDI file, the likeliest tune first. Raises `UnusableFile` if there is none."""
    return choose_melodies(read_midi(data))


def choose_melodies(midi: MidiFile, wanted: str = "") -> list[Melody]:
    return [candidate.melody for candidate in choose(midi, wanted) if candidate.melody]


def choose(midi: MidiFile, wanted: str = "") -> list[Candidate]:
    """The parts that could be the tune, likeliest first, or just those that `wanted` names, as in "2:3 4"."""
    if wanted:
        lines = [(part, top_voice(part)) for part in _named_parts(midi, wanted)]
        return [Candidate(part, line, melody=line, reason="asked for") for part, line in lines]
    best, *others = _ranked(candidates_of(midi))
    chosen = [replace(best, melody=best.line, reason="the likeliest tune" if others else "the only tune")]
    melodies, known_figures = [best.line], set(figures(best.line) if others else ())
    for other in others:
        melody, reason = None, ""
        if len(melodies) < CHOOSING.most_melodies:
            if other.chance >= CHOOSING.doubt * best.chance or other.hint_log_odds >= part_hints.NAMED_TUNE:
                melody, reason = other.line, "may be the tune"
            elif other.tunefulness >= best.tunefulness - CHOOSING.handover_log_odds:
                melody, reason = _during_rests(other.line, melodies), "where the tune rests"
        if melody is not None and len(melody) >= CHOOSING.fewest_notes:
            own = figures(melody)
            if sum(figure not in known_figures for figure in own) >= CHOOSING.new_share * len(own):
                melodies.append(melody)
                known_figures.update(own)
                other = replace(other, melody=melody, reason=reason)
            else:
                other = replace(other, reason="doubles a chosen part")
        chosen.append(other)
    return chosen


def candidates_of(midi: MidiFile) -> list[Candidate]:
    """The pitched parts that are long enough to be a tune, in the file's order."""
    pitched = [part for part in midi.parts if not part.is_drums]
    if not pitched:
        raise UnusableFile("it has only drums")
    lines = [(part, top_voice(part)) for part in pitched]
    lines = [(part, line) for part, line in lines if len(line) >= CHOOSING.fewest_notes]
    if not lines:
        # Some files pass each note to the next channel.
        part = played_together(pitched) if len(pitched) > 1 else pitched[0]
        lines = [(part, top_voice(part))]
    if len(lines) == 1:
        return [Candidate(*lines[0])]
    syllables = part_hints.syllable_seconds(midi)
    # The name of a file's only track is its title.
    names = midi.track_names if pitched[0].track != pitched[-1].track else {}
    return [
        Candidate(
            part,
            line,
            part_hints.name_log_odds(names.get(part.track, b""))
            + part_hints.lyrics_log_odds(part_hints.lyrics_fit(line, syllables))
            + part_hints.NAMED_ACCOMPANIMENT * is_unpitched(part),
        )
        for part, line in lines
    ]


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    if len(candidates) == 1:
        return candidates
    traits = np.array(traits_of([each.part for each in candidates], [each.line for each in candidates]), float)
    hints = [each.hint_log_odds for each in candidates]
    log_odds, tunefulness = traits @ WEIGHTS + hints, traits @ _TUNEFULNESS_WEIGHTS + hints
    odds = np.exp(log_odds - log_odds.max())
    rated = [
        replace(each, chance=float(chance), tunefulness=float(tuneful))
        for each, chance, tuneful in zip(candidates, odds / odds.sum(), tunefulness, strict=True)
    ]
    return sorted(rated, key=lambda each: -each.chance)


def _during_rests(line: Melody, melodies: list[Melody]) -> Melody:
    """The passages of `line` that fall in long rests of all `melodies`, or before or after them."""
    onsets = np.sort(np.concatenate([[-np.inf, np.inf], *(melody.onset_seconds for melody in melodies)]))
    rest = np.searchsorted(onsets, line.onset_seconds) - 1
    is_long = np.diff(onsets) >= CHOOSING.handover_seconds
    is_filled = np.bincount(rest, minlength=len(is_long)) >= CHOOSING.fewest_notes
    return line[(is_long & is_filled)[rest]]


def _named_parts(midi: MidiFile, wanted: str) -> list[Part]:
    # A spreadsheet takes 2:3 for a time of day, and saves it as 02:03:00 or 2:03:00 AM.
    if time := re.fullmatch(r"(\d\d?):(\d\d)(?::00)?\s?([AP]M)?", wanted):
        hour = int(time[1]) % 12 + 12 * (time[3] == "PM") if time[3] else int(time[1])
        wanted = f"{hour}:{int(time[2])}"
    words = re.split(r"[\s,;+|]+", wanted.strip())
    parts: dict[str, Part] = {}
    for word in words:
        pitched = [part for part in midi.parts if not part.is_drums]
        if word.lower() == ALL_PARTS and pitched:
            named = [played_together(pitched)]
        elif match := re.fullmatch(r"(\d{1,4})(?:\.0|:(\d{1,2}))?", word):
            track, channel = int(match[1]), match[2] and int(match[2])
            named = [part for part in midi.parts if part.track == track and channel in (None, part.channel)]
        else:
            named = []
        if not named:
            labels = ", ".join(part.label for part in midi.parts[:32])
            raise UnusableFile(f'it has no part "{word}" (its parts, as track:channel, are {labels})')
        parts.update((part.label, part) for part in named)
    return list(parts.values())
