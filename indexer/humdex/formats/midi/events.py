"""The event streams of a MIDI file, scanned as a forgiving player would.

MIDI libraries refuse a whole file for one bad byte, and the fast ones drop channels and karaoke text.
"""

import numpy as np
from numpy.typing import NDArray

from humdex.music.arrays import Longs
from humdex.music.jit import kernel

# Columns of all three tables: notes, controls and messages.
TRACK, TICK = 0, 1
# Further columns of a note. END_TICK is NO_END if the key is never released.
CHANNEL, KEY, VELOCITY, END_TICK = 2, 3, 4, 5
_STRUCK_OVER = 6  # the row of the note that still held this key, or -1
NOTE_COLUMNS = 7
NO_END = -1
# Further columns of a control, after CHANNEL. CONTROL is a controller's number, PROGRAM_CHANGE or PITCH_BEND.
CONTROL, VALUE = 3, 4
CONTROL_COLUMNS = 5
PROGRAM_CHANGE, PITCH_BEND = 128, 129
# Further columns of a message: a meta event's type or SYSEX, and where its bytes lie in the file.
KIND, START, STOP = 2, 3, 4
MESSAGE_COLUMNS = 5
SYSEX = 0xF0

# The controllers that bear on which notes are heard. No others are kept.
BANK_SELECT, DATA_ENTRY, CHANNEL_VOLUME, SUSTAIN_PEDAL, RESET_CONTROLLERS = 0, 6, 7, 64, 121
UNREGISTERED_LOW, UNREGISTERED_HIGH, REGISTERED_LOW, REGISTERED_HIGH = 98, 99, 100, 101
_KEPT = (BANK_SELECT, DATA_ENTRY, CHANNEL_VOLUME, SUSTAIN_PEDAL, RESET_CONTROLLERS)
_ALL_SOUND_OFF, _ALL_NOTES_OFF = 120, 123
_END_OF_TRACK = 0x2F
_BEND_CENTRE = 8192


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
def scan_tracks(
    data: NDArray[np.uint8], spans: Longs, notes: Longs, controls: Longs, messages: Longs, keys: Longs
) -> tuple[int, int, int]:
    """Fill the three tables from the tracks at `data[start:stop]`, and return how many rows each needs.

    Scanning stops when `notes` or `messages` is full. Controls that do not fit are only counted.
    A track that is cut short gives the events before the cut. `keys` is zeroed working space of shape (16, 2, 128).
    """
    note_count = control_count = message_count = 0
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
            latest, held = keys[channel, 0], keys[channel, 1]
            if command == 0x9 and value > 0:
                if latest[number] <= first_note:
                    held[number] = 0
                note = notes[note_count]
                note[TRACK], note[TICK], note[END_TICK], note[CHANNEL] = track, tick, NO_END, channel
                note[KEY], note[VELOCITY] = number, value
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
            elif command == 0xB and number in (_ALL_NOTES_OFF, _ALL_SOUND_OFF):
                for key in range(128):
                    if held[key] > 0 and latest[key] > first_note and notes[latest[key] - 1, END_TICK] == NO_END:
                        notes[latest[key] - 1, END_TICK] = tick
                    held[key] = 0
            elif command in (0xC, 0xE) or (
                command == 0xB and (number in _KEPT or UNREGISTERED_LOW <= number <= REGISTERED_HIGH)
            ):
                if control_count < len(controls):
                    control = controls[control_count]
                    control[TRACK], control[TICK], control[CHANNEL] = track, tick, channel
                    control[CONTROL] = number if command == 0xB else PROGRAM_CHANGE if command == 0xC else PITCH_BEND
                    control[VALUE] = value * 128 + number - _BEND_CENTRE if command == 0xE else value
                control_count += 1
    return note_count, control_count, message_count
