import io
import random
import struct
import tracemalloc

import mido
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from humdex.formats.errors import UnusableFile
from humdex.formats.midi import events as midi_events
from humdex.formats.midi.file import read_midi
from humdex.formats.midi.writer import melody_to_midi
from humdex.formats.parts.melody_choice import choose_melodies, melodies_of
from humdex.formats.titles import own_title
from tests.formats.midi_bytes import BEAT, SCALE, chunk, line, message, meta, midi, name, sysex, tempo, tune

PLAIN = midi(line(SCALE))
RUNNING_STATUS = b"\x00\x90" + b"\x00".join(bytes([key, 90, 0x83, 0x60, key, 0]) for key in SCALE)


def with_track_length(length):
    return PLAIN[:18] + struct.pack(">I", length) + PLAIN[22:]


SAME_SCALE = {
    "type 0": midi(line(SCALE), file_type=0),
    "RIFF": b"RIFF\0\0\0\0RMIDdata" + struct.pack("<I", len(PLAIN)) + PLAIN + b"LIST\4\0\0\0INFO",
    "MacBinary header": bytes(128) + PLAIN,
    "bytes after the end": PLAIN + b"\x1a\x90\x30\x40" * 9,
    "last byte missing": PLAIN[:-1],
    "no end of track": PLAIN[:-4],
    "track length zero": with_track_length(0),
    "track length short": with_track_length(20),
    "track length huge": with_track_length(0xFFFFFFFF),
    "wrong track count": PLAIN[:10] + b"\0\x09" + PLAIN[12:],
    "foreign chunk": PLAIN[:14] + b"Junk\0\0\0\4\x00\x90\x20\x40" + PLAIN[14:],
    "bytes between tracks": midi(name(b"x")) + b"\0\0\0" + chunk(line(SCALE)),
    "MTrk in a text": midi(meta(1, b"MTrk and more") + line(SCALE)),
    "running status": midi(RUNNING_STATUS),
    "running status across a text": midi(RUNNING_STATUS[:9] + b"\xff\x01\x01x\x00" + RUNNING_STATUS[9:]),
    "cable messages": midi(message(0xF1, 1) + message(0xF2, 1, 2) + message(0xF3, 1) + message(0xFE) + line(SCALE)),
    "velocity over 127": midi(line(SCALE, velocity=200)),
    "notes with no end": midi([event for event in line(SCALE) if event[1][0] == 0x90]),
    "notes with no length": midi(line(SCALE, length=0)),
    "tempo of zero": midi(meta(0x51, bytes(3)) + line(SCALE)),
    "SMPTE time": midi(line(SCALE, step=500), division=(256 - 25) << 8 | 40),
    "coarse tuning": midi(
        message(0xB0, 101, 0)
        + message(0xB0, 100, 2)
        + [event for place, key in enumerate(SCALE) for event in message(0xB0, 6, key + 4, tick=place * BEAT)]
        + line([60] * 8)
    ),
    "master tuning": midi(
        [event for place, key in enumerate(SCALE) for event in sysex(f"7f7f040400{key + 4:02x}f7", place * BEAT)],
        line([60] * 8),
    ),
    "other parameters": midi(message(0xB0, 100, 2) + message(0xB0, 98, 2) + message(0xB0, 6, 0) + line(SCALE)),
    "a channel for each note": midi(*(line([key], channel=n, start=n * BEAT) for n, key in enumerate(SCALE))),
    "drum channel made melodic by GS": midi(sysex("41104212401015001bf7") + line(SCALE, channel=9)),
    "drum channel made melodic by GM2": midi(message(0xB9, 0, 121) + line(SCALE, channel=9)),
}


@pytest.mark.parametrize("form", SAME_SCALE)
def test_every_form_gives_the_same_notes(form):
    (melody,) = melodies_of(SAME_SCALE[form])
    assert melody.semitones.tolist() == SCALE
    assert melody.onset_seconds == pytest.approx(np.arange(8) / 2)
    assert melody.duration_seconds == pytest.approx([0.5] * 8)
    assert melody.onset_beats == pytest.approx(range(8))


def test_tempo_changes_in_another_track_move_seconds_but_not_beats():
    (melody,) = melodies_of(midi(tempo(60) + meta(0x58, b"\3\2\x18\x08") + tempo(240, 2 * BEAT), line(SCALE[:5])))
    assert melody.onset_seconds == pytest.approx([0, 1, 2, 2.25, 2.5])
    assert melody.onset_beats == pytest.approx(range(5))


def test_a_file_cut_short_gives_the_notes_before_the_cut():
    assert melodies_of(PLAIN[:-24])[0].semitones.tolist() == SCALE[:6]


def test_type_2_tracks_follow_one_another():
    first, second = read_midi(midi(line(SCALE), line(SCALE), file_type=2)).parts
    assert (first.onset_seconds[0], second.onset_seconds[0]) == (0, 4)


def test_a_repeated_key_that_overlaps_itself_keeps_both_notes():
    (melody,) = melodies_of(midi(line([60] * 4, length=BEAT + 40)))
    assert melody.duration_beats == pytest.approx([1, 1, 1, 1 + 40 / BEAT], abs=1e-5)


def test_one_missing_release_leaves_later_notes_and_rests_alone():
    (melody,) = melodies_of(midi(message(0x90, 60, 90) + line([60] * 3, start=BEAT, length=BEAT // 4)))
    assert melody.duration_beats.tolist() == [1, 0.25, 0.25, 0.25]


def test_all_notes_off_ends_a_note():
    (melody,) = melodies_of(midi(message(0x90, 60, 90) + message(0xB0, 123, 0, tick=3 * BEAT)))
    assert melody.duration_beats.tolist() == [3]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a MIDI file"),
        (PLAIN[:12], "cut short"),
        (midi(name(b"silence")), "no notes"),
        (midi(line(SCALE), division=0), "division of zero"),
        (midi(line(SCALE, channel=9)), "only drums"),
        (midi(message(0xB0, 0, 120) + line(SCALE)), "only drums"),
        (midi(sysex("41104212401115011bf7") + line(SCALE)), "only drums"),
        (midi(sysex("43104c00007e00f7") + message(0xB0, 0, 127) + line(SCALE)), "only drums"),
        (midi(line(SCALE, step=0xFFFFFF), division=1), "longer than 6 hours"),
        (midi(line(SCALE, length=0xFFFFF00)), "longer than 6 hours"),
        (midi(b"\x00\x90\x3c\x40" + b"\x00\x3c\x40" * 3_000_000), "more than 500,000 notes"),
        (midi(b"\x00\xff\x01\x00" * 600_000), "more than 500,000 text"),
        (midi(*[[]] * 2000), "more than 1,024 tracks"),
        (PLAIN + bytes(16 << 20), "larger than 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause_and_use_bounded_memory(data, cause):
    melodies_of(PLAIN)  # compiled before memory is traced
    tracemalloc.start()
    try:
        with pytest.raises(UnusableFile, match=cause):
            melodies_of(data)
        assert tracemalloc.get_traced_memory()[1] < 70e6
    finally:
        tracemalloc.stop()


@given(st.lists(st.tuples(st.integers(1, 127), st.integers(20, 2000), st.integers(0, 900)), min_size=1, max_size=30))
def test_one_line_comes_through_note_for_note_as_mido_times_it(notes):
    events, tick = tempo(97) + tempo(151, 1000), 0
    for key, length, rest in notes:
        events += line([key], start=tick, length=length)
        tick += length + rest
    data, now, onsets, ends = midi(events), 0.0, [], []
    for each in mido.MidiFile(file=io.BytesIO(data)):
        now += each.time
        {"note_on": onsets, "note_off": ends}.get(each.type, []).append(now)

    for melody in (melodies_of(data)[0], melodies_of(melody_to_midi(melodies_of(data)[0]))[0]):
        assert melody.semitones.tolist() == [key for key, _, _ in notes]
        assert melody.onset_seconds == pytest.approx(onsets, abs=0.03)
        assert melody.onset_beats[-1] == pytest.approx((tick - sum(notes[-1][1:])) / BEAT, abs=1e-3)
    melody = melodies_of(data)[0]
    assert melody.onset_seconds == pytest.approx(onsets, abs=1e-4)
    assert melody.onset_seconds + melody.duration_seconds == pytest.approx(ends, abs=1e-4)


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3, 20])):
        at = rng.randrange(len(data) + 1)
        noise = rng.choice(
            [rng.randbytes(rng.randint(1, 4)), b"\xff" * 5, b"\0", b"MTrk", b"\xff\x51\x03", b"\xf0", b""]
        )
        data[at : at + rng.choice([0, len(noise), len(noise), 9])] = noise
    return bytes(data[: rng.randrange(len(data) + 1)] if rng.random() < 0.15 else data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("compiled", "count"), [(True, 5000), (False, 1000)])
def test_mutated_files_give_sound_melodies_or_a_refusal(compiled, count, monkeypatch):
    if not compiled:
        # As plain Python, the scanner raises where the compiled one would read or write out of bounds.
        scan = midi_events.scan_tracks.py_func
        monkeypatch.setattr(midi_events, "scan_tracks", lambda data, *rest: scan(data.astype(np.int64), *rest))
        monkeypatch.setattr(midi_events, "_variable_length", midi_events._variable_length.py_func)
    lyrics = [event for place in range(20) for event in meta(5, b"l\xe0 ", place * BEAT)]
    tracks = (name("さくら".encode("cp932")) + tempo(90) + lyrics, line(tune(1, 20)), line([(48, 55)] * 12, channel=1))
    seeds = [*SAME_SCALE.values(), *[midi(*tracks), midi(*tracks, file_type=2)] * 10]
    rng, read = random.Random(compiled), 0
    for _ in range(count):
        try:
            file = read_midi(mutated(rng.choice(seeds), rng))
            melodies = choose_melodies(file)
        except UnusableFile:
            continue
        read += 1
        own_title(file, None).encode()
        for melody in melodies:
            assert all(np.isfinite(column).all() for column in vars(melody).values())
            assert (np.diff(melody.onset_seconds) > 0).all() and (np.diff(melody.onset_beats) > 0).all()
            assert (melody.duration_seconds >= 0).all()
            assert (melody.duration_seconds[:-1] <= np.diff(melody.onset_seconds)).all()
    assert read > count / 2
