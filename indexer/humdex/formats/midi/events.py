"""The event streams of a MIDI file, scanned as a forgiving player would.

MIDI libraries refuse a whole file for one bad byte, and the fast ones drop channels and karaoke text.
"""

import numpy as np
from numpy.typing import NDArray

from humdex.music.arrays import Longs
from humdex.music.jit import kernel

# Columns of both tables.
TRACK, TICK = 0, 1
# Further columns of a note. END_TICK is NO_END if the key is never released.
END_TICK, CHANNEL, KEY, VELOCITY, PROGRAM, BANK, VOLUME, TUNING = 2, 3, 4, 5, 6, 7, 8, 9
_STRUCK_OVER = 10  # the row of the note that still held this key, or -1
NOTE_COLUMNS = 11
TUNING_STEPS_PER_SEMITONE = 64
NO_END = -1
# Further columns of a message: a meta event's type or SYSEX, and where its bytes lie in the file.
KIND, START, STOP = 2, 3, 4
MESSAGE_COLUMNS = 5
SYSEX = 0xF0

_END_OF_TRACK = 0x2F
_BANK_SELECT, _DATA_ENTRY, _CHANNEL_VOLUME, _ALL_SOUND_OFF, _ALL_NOTES_OFF = 0, 6, 7, 120, 123
_UNREGISTERED_LOW, _UNREGISTERED_HIGH, _REGISTERED_LOW, _REGISTERED_HIGH = 98, 99, 100, 101
# Slots that follow a channel's 128 controllers.
_PROGRAM, _FINE_TUNING, _COARSE_TUNING = 128, 129, 130


@kernel
def _variable_length(data: NDArray[np.uint8], at: int, stop: int) -> tuple[int, int]:
    """The number at `at`, seven bits to a byte and at most four bytes, and the position after it."""
    value = 0
    last = min(at + 4, stop)
    while at < last:
        byte = data[at]
        at += 1
        value = (value << 7) | (byte & 0x7F)
        if byte < 0x80:
            break
    return value, at


@kernel
def scan_tracks(data: NDArray[np.uint8], spans: Longs, notes: Longs, messages: Longs, state: Longs) -> tuple[int, int]:
    """Fill `notes` and `messages` from the tracks at `data[start:stop]`, and return how many of each there are.

    Scanning stops when either table is full. A track that is cut short gives the events before the cut.
    `state` is zeroed working space of shape (16, 3, 256). Controllers carry over from one track to the next.
    """
    note_count = message_count = 0
    for channel in range(16):
        state[channel, 2, _CHANNEL_VOLUME] = 100
    for track in range(len(spans)):
        at, stop = spans[track, 0], spans[track, 1]
        tick = running_status = 0
        first_note = note_count
        while at < stop and note_count < len(notes) and message_count < len(messages):
            delta, at = _variable_length(data, at, stop)
            tick += delta
            if at >= stop:
                break
            status = int(data[at])
            if status < 0x80:
                status = running_status
            else:
                at += 1

            if status == 0xFF or status == 0xF0 or status == 0xF7:
                kind = SYSEX
                if status == 0xFF and at < stop:
                    kind = int(data[at])
                    at += 1
                length, at = _variable_length(data, at, stop)
                if kind == _END_OF_TRACK or at + length > stop:
                    break
                message = messages[message_count]
                message[TRACK], message[TICK], message[KIND] = track, tick, kind
                message[START], message[STOP] = at, at + length
                message_count += 1
                at += length
                continue
            if status > 0xF0 or status == 0:
                # These belong on a cable and not in a file. Players step over them.
                at += 2 if status == 0xF2 else 1 if status == 0xF1 or status == 0xF3 or status == 0 else 0
                continue

            running_status = status
            command, channel = status >> 4, status & 0x0F
            length = 1 if command == 0xC or command == 0xD else 2
            if at + length > stop:
                break
            number, value = data[at] & 0x7F, min(int(data[at + length - 1]), 127)
            at += length
            # Per key: its latest note and how many strikes await release.
            latest, held, controls = state[channel, 0], state[channel, 1], state[channel, 2]
            if command == 0x9 and value > 0:
                if latest[number] <= first_note:
                    held[number] = 0
                note = notes[note_count]
                note[TRACK], note[TICK], note[END_TICK], note[CHANNEL] = track, tick, NO_END, channel
                note[KEY], note[VELOCITY], note[PROGRAM] = number, value, controls[_PROGRAM]
                note[BANK], note[VOLUME] = controls[_BANK_SELECT], controls[_CHANNEL_VOLUME]
                note[TUNING] = controls[_COARSE_TUNING] * TUNING_STEPS_PER_SEMITONE + controls[_FINE_TUNING]
                note[_STRUCK_OVER] = latest[number] - 1 if held[number] > 0 else -1
                note_count += 1
                latest[number] = note_count
                held[number] += 1
            elif command == 0x8 or command == 0x9:
                if held[number] > 0 and latest[number] > first_note:
                    notes[latest[number] - 1, END_TICK] = tick
                    held[number] -= 1
                    # If every strike has had its release, notes that overlapped were legato, and none lacked an end.
                    later = notes[latest[number] - 1]
                    while held[number] == 0 and later[_STRUCK_OVER] >= 0:
                        earlier = notes[later[_STRUCK_OVER]]
                        earlier[END_TICK] = later[TICK] if later[TICK] > earlier[TICK] else later[END_TICK]
                        later = earlier
            elif command == 0xC:
                controls[_PROGRAM] = number
            elif command == 0xB:
                controls[number] = value
                if _UNREGISTERED_LOW <= number <= _UNREGISTERED_HIGH:
                    controls[_REGISTERED_LOW] = 127
                elif number == _DATA_ENTRY and controls[_REGISTERED_HIGH] == 0 and 1 <= controls[_REGISTERED_LOW] <= 2:
                    controls[_FINE_TUNING if controls[_REGISTERED_LOW] == 1 else _COARSE_TUNING] = value - 64
                elif number in (_ALL_NOTES_OFF, _ALL_SOUND_OFF):
                    for key in range(128):
                        if held[key] > 0 and latest[key] > first_note and notes[latest[key] - 1, END_TICK] == NO_END:
                            notes[latest[key] - 1, END_TICK] = tick
                        held[key] = 0
    return note_count, message_count
