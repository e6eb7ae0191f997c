"""The lines of a file that could be its tune, and the chance of each."""

from dataclasses import dataclass, replace

import numpy as np

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import ALL_PARTS, TOGETHER, MidiFile, Part, played_together
from humdex.formats.parts import hints
from humdex.formats.parts.joining import joined_parts
from humdex.formats.parts.top_voice import top_voice
from humdex.formats.parts.traits import WEIGHTS, is_unpitched, traits_of
from humdex.music.melody import Melody

FEWEST_NOTES = 8  # a shorter part or passage is not a tune, unless the file has nothing longer
# Against instruments that take turns. Less puts fills between a singer's phrases; more leaves gaps in a shared tune.
_JOINED_LOG_ODDS = -0.5
_ALIKE_LOG_ODDS = 2.0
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


def candidates_of(midi: MidiFile) -> list[Candidate]:
    """The pitched parts, alone or joined, that are long enough to be a tune, in the file's order."""
    pitched = [part for part in midi.parts if not part.is_drums]
    if not pitched:
        raise UnusableFile("it has only drums")
    joined = joined_parts(pitched)
    absorbed = {member.label for each in joined if each.is_one_instrument for member in each.members}
    parts = [part for part in pitched if part.label not in absorbed] + [each.part for each in joined]
    parts.sort(key=lambda part: (part.track, part.channel))
    lines = [(part, top_voice(part)) for part in parts if len(part) >= FEWEST_NOTES]
    lines = [(part, line) for part, line in lines if len(line) >= FEWEST_NOTES]
    if not lines:
        part = played_together(pitched, ALL_PARTS) if len(pitched) > 1 else pitched[0]
        lines = [(part, top_voice(part))]
    if len(lines) == 1:
        return [Candidate(*lines[0])]

    # The name of a file's only track is its title.
    names = midi.track_names if pitched[0].track != pitched[-1].track else {}
    log_odds = {
        part.label: hints.name_log_odds(names.get(part.track, b"")) + hints.NAMED_ACCOMPANIMENT * is_unpitched(part)
        for part in pitched
    }
    for each in joined:
        of_members = np.average(
            [log_odds[member.label] for member in each.members], weights=list(map(len, each.members))
        )
        log_odds[each.part.label] = float(of_members) + (0 if each.is_one_instrument else _JOINED_LOG_ODDS)
    syllables = hints.syllable_seconds(midi)
    return [
        Candidate(part, line, log_odds[part.label] + hints.lyrics_log_odds(hints.lyrics_fit(line, syllables)))
        for part, line in lines
    ]


def ranked(candidates: list[Candidate]) -> list[Candidate]:
    """Likeliest first, by a softmax over their weighted traits and hints."""
    if len(candidates) == 1:
        return candidates
    traits = np.array(traits_of([each.part for each in candidates], [each.line for each in candidates]), float)
    hinted = [each.hint_log_odds for each in candidates]
    log_odds, tunefulness = traits @ WEIGHTS + hinted, traits @ _TUNEFULNESS_WEIGHTS + hinted
    odds = np.exp(log_odds - log_odds.max())
    place_of = {each.part.label: place for place, each in enumerate(candidates)}
    for place, each in enumerate(candidates):
        members = [place_of[label] for label in each.part.joined_label.split(TOGETHER) if label in place_of]
        # If instruments that take turns are alike in tunefulness, the tune of any one is the tune of all.
        if len(members) > 1 and np.ptp(tunefulness[members]) <= _ALIKE_LOG_ODDS:
            odds[place] += odds[members].sum()
    rated = [
        replace(each, chance=float(chance), tunefulness=float(tuneful))
        for each, chance, tuneful in zip(candidates, odds / odds.sum(), tunefulness, strict=True)
    ]
    return sorted(rated, key=lambda each: -each.chance)
