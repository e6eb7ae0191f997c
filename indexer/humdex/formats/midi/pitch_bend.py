"""The notes that pitch bend makes: a slur settles on a new pitch, while a scoop, a fall or vibrato does not."""

import numpy as np

from humdex.music.arrays import Doubles, Longs
from humdex.music.jit import kernel

_HYSTERESIS_SEMITONES = 0.7  # less lets vibrato change the note; more misses a semitone that is bent flat
_SHORTEST_SECONDS = 0.1  # less finds quicker slurs, and takes the crests of a wide vibrato for notes
_LONGEST_SCOOP_SECONDS = 0.16  # a bent start no longer than this leads into the key's own pitch
_STILL_SECONDS = 0.07  # the wheel rests this long on a note, and never in a glide
_CHORD_SECONDS = 0.05
_MOST_IN_CHORD = 8  # further notes stay unbent, which keeps the work linear


@kernel
def bent_notes(
    onsets: Doubles, ends: Doubles, bend_seconds: Doubles, bend_semitones: Doubles
) -> tuple[Longs, Doubles, Doubles, Doubles]:
    """For each note heard: the struck note that it comes from, its whole semitones from that key, its onset and end.

    The bend is quantised with hysteresis into plateaus. A plateau is a note if it is long enough, and the wheel
    either rests on it or wavers about it. A key is followed until the next is struck.
    """
    room = len(onsets) + _MOST_IN_CHORD * len(bend_seconds)
    struck, offsets = np.empty(room, np.int64), np.empty(room)
    new_onsets, new_ends = np.empty(room), np.empty(room)
    count = next_chord = chord_start = first_bend = 0
    for note in range(len(onsets)):
        if note == next_chord:
            chord_start = note
            while next_chord < len(onsets) and onsets[next_chord] <= onsets[note] + _CHORD_SECONDS:
                next_chord += 1
        stop = min(ends[note], onsets[next_chord]) if next_chord < len(onsets) else ends[note]
        while first_bend < len(bend_seconds) and bend_seconds[first_bend] <= onsets[note]:
            first_bend += 1
        bend = bend_semitones[first_bend - 1] if first_bend else 0.0
        level = np.rint(bend) if abs(bend) > _HYSTERESIS_SEMITONES else 0.0
        struck[count], offsets[count], new_onsets[count], new_ends[count] = note, level, onsets[note], ends[note]
        count += 1
        if note - chord_start >= _MOST_IN_CHORD:
            continue

        plateau_start = moved_at = settled_until = onsets[note]
        longest_still, direction, turns, has_settled = 0.0, 0.0, 0, False
        for event in range(first_bend, len(bend_seconds) + 1):
            is_last = event == len(bend_seconds) or bend_seconds[event] >= stop
            now, value = (stop, bend) if is_last else (bend_seconds[event], bend_semitones[event])
            if value == bend and not is_last:
                continue
            longest_still = max(longest_still, now - moved_at)
            if is_last or abs(value - level) > _HYSTERESIS_SEMITONES:
                may_be_scoop = not has_settled and level != 0 and not is_last
                is_long = now - plateau_start >= (_LONGEST_SCOOP_SECONDS if may_be_scoop else _SHORTEST_SECONDS)
                if is_long and (longest_still >= _STILL_SECONDS or turns >= 2):
                    if has_settled and level != offsets[count - 1]:
                        new_ends[count - 1] = new_onsets[count] = (settled_until + plateau_start) / 2
                        struck[count], new_ends[count] = note, ends[note]
                        count += 1
                    offsets[count - 1], settled_until, has_settled = level, now, True
                elif not has_settled and abs(level) < abs(offsets[count - 1]):
                    offsets[count - 1] = level  # a note that never settles is heard as near its key as it comes
                if is_last:
                    break
                level, plateau_start, longest_still, turns = np.rint(value), now, 0.0, 0
            turns += (value - bend) * direction < 0
            direction, bend, moved_at = value - bend, value, now
    return struck[:count], offsets[:count], new_onsets[:count], new_ends[:count]
