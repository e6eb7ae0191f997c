"""Parts that make one line between them: an instrument spread over channels, or a tune passed around."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from humdex.formats.midi.file import Part, played_together
from humdex.formats.parts.figures import SHORT, figures
from humdex.formats.parts.traits import BASSES, GUITARS, is_unpitched
from humdex.music.arrays import Doubles, Longs
from humdex.music.jit import kernel

_FEWEST_STRINGS = 3
_STRING_SEMITONES = 15  # the reach of one string; more takes several guitars for one
_ROTATING_CHANNELS, _ROTATING_SEMITONES = 4, 3  # channels that take notes in rotation share one register
_ECHO_SHARE = 0.8  # of its figures that a delayed copy has from the original
_MOST_PARTS = 48  # the longest are compared, pair by pair
_MOST_CLASHING = 0.1  # of a part's notes; more allows for overlapping entries, and lets accompaniment in
_LEAST_SHARE = 0.12  # of the first part's notes, for another instrument; less joins fills and effects
_FEWEST_HANDOVERS = 3  # fewer make sections, which are found on their own
_LONGEST_TURN_NOTES = 40  # on average; a hum seldom spans the handover between longer turns
_SHORTEST_TURN_NOTES = 2.5  # on average; shorter turns are no phrases, and belong to one instrument
_OTHER_OCTAVE_SEMITONES = 9  # a singer brings an instrument this far away into the octave of the first


class Joined(NamedTuple):
    """If the members are one instrument, none of them means anything alone."""

    part: Part
    members: list[Part]
    is_one_instrument: bool


def joined_parts(parts: list[Part]) -> list[Joined]:
    """No part is a member twice."""
    channels_of_instrument = defaultdict(list)
    for part in parts:
        channels_of_instrument[part.track, part.program].append(part)
    spread = [members for members in channels_of_instrument.values() if _is_spread_over_channels(members)]
    taken = {part.label for members in spread for part in members}
    rest = [part for part in parts if part.label not in taken and not is_unpitched(part)]
    return [Joined(played_together(members), members, True) for members in spread] + _taking_turns(rest)


def _is_spread_over_channels(parts: list[Part]) -> bool:
    """Whether an instrument, chords and all, has a channel for each string or takes the next for each note."""
    if len(parts) < _FEWEST_STRINGS or any(
        (np.diff(part.onset_seconds) == 0).mean() > 0.05 for part in parts if len(part) > 1
    ):
        return False
    if parts[0].program in (*GUITARS, *BASSES) and all(np.ptp(part.semitones) <= _STRING_SEMITONES for part in parts):
        return not _is_echo(parts[0], parts[1])
    registers = [part.semitones.mean() for part in parts]
    is_rotating = len(parts) >= _ROTATING_CHANNELS and np.std(registers) <= _ROTATING_SEMITONES
    return bool(is_rotating) and not _is_echo(parts[0], parts[1])


def _is_echo(part: Part, other: Part) -> bool:
    original, own = (figures(each.semitones.astype(np.float32), SHORT) for each in (part, other))
    return len(own) > 0 and bool(np.isin(own, original).mean() > _ECHO_SHARE)


def _taking_turns(parts: list[Part]) -> list[Joined]:
    """Groups of parts that each play only while the others rest, gathered greedily from the longest."""
    if len(parts) < 2:
        return []
    parts = sorted(parts, key=len, reverse=True)[:_MOST_PARTS]
    clashes = _clashing_shares(
        np.concatenate([part.onset_seconds for part in parts]),
        np.concatenate([part.end_seconds for part in parts]),
        np.cumsum([0, *map(len, parts)]),
    )
    keep_apart = (np.maximum(clashes, clashes.T) <= _MOST_CLASHING).tolist()
    found, free = [], list(range(len(parts)))
    while free:
        group = [free.pop(0)]
        for other in free:
            if all(keep_apart[member][other] for member in group) and _alternate(parts[group[0]], parts[other]):
                group.append(other)
        if len(group) > 1 and (joined := _joined([parts[member] for member in group])):
            found.append(joined)
            free = [other for other in free if other not in group]
    return found


def _alternate(first: Part, other: Part) -> bool:
    if other.program == first.program and other.track == first.track:
        return True
    return len(other) >= _LEAST_SHARE * len(first) and (other.program in BASSES) == (first.program in BASSES)


def _joined(members: list[Part]) -> Joined | None:
    order = np.argsort(np.concatenate([part.onset_seconds for part in members]))
    player = np.repeat(np.arange(len(members)), [len(part) for part in members])[order]
    handovers = int(np.count_nonzero(np.diff(player)))
    turn_notes = len(player) / (handovers + 1)
    if handovers < _FEWEST_HANDOVERS or turn_notes > _LONGEST_TURN_NOTES:
        return None
    is_by_note = turn_notes < _SHORTEST_TURN_NOTES
    if is_by_note and _is_echo(members[0], members[1]):
        return None
    is_one_sound = len({part.program for part in members}) == 1
    is_one_instrument = is_one_sound and (is_by_note or len({part.track for part in members}) == 1)
    played = members if is_one_sound else [_in_octave_of(members[0], part) for part in members]
    return Joined(
        played_together(sorted(played, key=lambda part: (part.track, part.channel))), members, is_one_instrument
    )


def _in_octave_of(first: Part, other: Part) -> Part:
    apart = first.semitones.mean() - other.semitones.mean()
    if abs(apart) < _OTHER_OCTAVE_SEMITONES:
        return other
    return replace(other, semitones=(other.semitones + 12 * round(apart / 12)).clip(1, 127))


@kernel
def _clashing_shares(onsets: Doubles, ends: Doubles, first_note: Longs) -> Doubles:
    """Of shape (parts, parts): the share of one part's notes in whose middle the other sounds.

    Counting stops once the share passes _MOST_CLASHING.
    """
    count = len(first_note) - 1
    shares = np.zeros((count, count))
    for part in range(count):
        each_note = 1 / (first_note[part + 1] - first_note[part])
        for other in range(count):
            heard, sounding_until = first_note[other], -1.0
            for note in range(first_note[part], first_note[part + 1]):
                middle = (onsets[note] + ends[note]) / 2
                while heard < first_note[other + 1] and onsets[heard] <= middle:
                    sounding_until = max(sounding_until, ends[heard])
                    heard += 1
                shares[part, other] += each_note * (sounding_until > middle)
                if shares[part, other] > _MOST_CLASHING:
                    break
    return shares
