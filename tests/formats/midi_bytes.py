"""MIDI files put together byte by byte, so that tests can make those that no library would write."""

import struct

import numpy as np

BEAT = 480
SCALE = [60, 62, 64, 65, 67, 69, 71, 72]


def number(value):
    groups = [value >> shift & 0x7F for shift in (21, 14, 7) if value >> shift]
    return bytes([group | 0x80 for group in groups] + [value & 0x7F])


def meta(kind, raw, tick=0):
    return [(tick, bytes([0xFF, kind]) + number(len(raw)) + raw)]


def name(raw):
    return meta(3, raw)


def tempo(bpm, tick=0):
    return meta(0x51, round(60e6 / bpm).to_bytes(3), tick)


def message(*values, tick=0):
    return [(tick, bytes(values))]


def sysex(text, tick=0):
    raw = bytes.fromhex(text)
    return [(tick, b"\xf0" + number(len(raw)) + raw)]


def parameter(which, value, tick=0):
    """Sets a registered parameter of the first channel."""
    return [(tick, bytes([0xB0, *pair])) for pair in ((101, 0), (100, which), (6, value))]


def bend(semitones, tick=0, reach=2):
    value = min(max(round(8192 + 8192 * semitones / reach), 0), 16383)
    return message(0xE0, value & 0x7F, value >> 7, tick=tick)


def line(keys, *, channel=0, start=0, step=BEAT, length=None, velocity=90):
    """Evenly spaced notes. A key may be a tuple, for a chord, or None, for a rest."""
    events = []
    for place, chord in enumerate(keys):
        for key in () if chord is None else chord if isinstance(chord, tuple) else (chord,):
            onset = start + place * step
            events += message(0x90 | channel, key, velocity, tick=onset)
            events += message(0x80 | channel, key, 0, tick=onset + (step if length is None else length))
    return events


def chunk(events):
    body, now = events, 0
    if not isinstance(events, bytes):
        body = b""
        for tick, raw in sorted(events, key=lambda event: event[0]):
            body, now = body + number(tick - now) + raw, tick
    body += b"\x00\xff\x2f\x00"
    return b"MTrk" + struct.pack(">I", len(body)) + body


def midi(*tracks, file_type=1, division=BEAT):
    return b"MThd" + struct.pack(">IHHH", 6, file_type, len(tracks), division) + b"".join(map(chunk, tracks))


def tune(seed, notes=40):
    """The keys of a singable tune that differs with the seed."""
    steps = np.random.default_rng(seed).choice([-2, -1, -1, 0, 1, 1, 2], notes).cumsum()
    degrees = np.abs((steps + 4) % 18 - 9)
    return [[*SCALE, 74, 76][degree] + 5 for degree in degrees]


def song(seed):
    return midi(line(tune(seed)))


def write_files(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder
