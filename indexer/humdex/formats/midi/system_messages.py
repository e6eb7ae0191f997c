"""The system exclusive messages of General MIDI 2, Roland GS and Yamaha XG that change which notes are heard."""

import numpy as np

from humdex.formats.midi import events
from humdex.formats.midi.drums import DRUM_CHANNEL
from humdex.music.arrays import Longs

# Numbers for the settings that only these messages make, after those of `events`. The first three hold for a port.
MASTER_FINE_TUNING, MASTER_COARSE_TUNING, MASTER_KEY_SHIFT, KEY_SHIFT, BEND_RANGE, DRUM_MODE = range(130, 136)

_GM2_MASTER = {b"\x04\x03": MASTER_FINE_TUNING, b"\x04\x04": MASTER_COARSE_TUNING}
_GS_PART = {(1, 0x15): DRUM_MODE, (1, 0x16): KEY_SHIFT, (2, 0x10): BEND_RANGE}
_XG_PART = {0x07: DRUM_MODE, 0x08: KEY_SHIFT, 0x23: BEND_RANGE}
_CENTRE = 64


def is_xg(raw: bytes) -> bool:
    return len(raw) >= 8 and raw[0] == 0x43 and raw[2] == 0x4C


def as_controls(messages: list[tuple[int, int, bytes]]) -> Longs:
    """Rows for the table of controls, from each message's track, tick and bytes."""
    rows = []
    for track, tick, raw in messages:
        if setting := _setting(raw):
            channel, control, value = setting
            rows.append((track, tick, channel, control, (value & 0x7F) - (0 if control == DRUM_MODE else _CENTRE)))
    return np.array(rows, np.int64).reshape(-1, events.CONTROL_COLUMNS)


def _setting(raw: bytes) -> tuple[int, int, int] | None:
    """The channel, the control and its value, if the message sets one."""
    if len(raw) > 5 and raw[0] == 0x7F and raw[2:4] in _GM2_MASTER:
        return 0, _GM2_MASTER[raw[2:4]], raw[5]
    if is_xg(raw):
        if raw[3:6] == b"\x00\x00\x06":
            return 0, MASTER_KEY_SHIFT, raw[6]
        if raw[3] == 0x08 and raw[4] < 16 and raw[5] in _XG_PART:
            return raw[4], _XG_PART[raw[5]], raw[6]
    elif len(raw) >= 8 and raw[0] == 0x41 and raw[2:5] == b"\x42\x12\x40":
        if raw[5:7] == b"\x00\x05":
            return 0, MASTER_KEY_SHIFT, raw[7]
        page, block = divmod(raw[5], 16)
        if control := _GS_PART.get((page, raw[6])):
            # GS numbers its parts with the drum channel first.
            return DRUM_CHANNEL if block == 0 else block - 1 if block <= DRUM_CHANNEL else block, control, raw[7]
    return None
