"""A plain tune written again in each of the ways that real MIDI files have. The details vary with the seed."""

import io
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import mido
import numpy as np
from numpy.random import Generator

from humdex.music.melody import Melody

_TICKS_PER_SECOND = 960  # at the default tempo, with 480 to a beat


class Note(NamedTuple):
    key: int
    onset: float
    end: float
    velocity: int = 90


# Messages, each with its time in seconds.
Track = list[tuple[float, mido.Message | mido.MetaMessage]]
Writer = Callable[[list[Note], Generator], list[Track]]


def notes_of(melody: Melody) -> list[Note]:
    """The tune about the middle of the treble staff."""
    keys = np.rint(melody.semitones - np.rint(melody.semitones.mean()) + 69).astype(int).tolist()
    ends = melody.onset_seconds + melody.duration_seconds
    return list(map(Note, keys, melody.onset_seconds.tolist(), ends.tolist()))


def midi_of(tracks: list[Track]) -> bytes:
    file = mido.MidiFile(ticks_per_beat=_TICKS_PER_SECOND // 2)
    for timed in tracks:
        track, now = file.add_track(), 0
        ticked = [(max(round(seconds * _TICKS_PER_SECOND), 0), message) for seconds, message in timed]
        for tick, message in sorted(ticked, key=lambda pair: (pair[0], pair[1].type != "note_off")):
            message.time, now = tick - now, tick
            track.append(message)
    written = io.BytesIO()
    file.save(file=written)
    return written.getvalue()


def played(notes: Iterable[Note], channel: int = 0, program: int | None = None) -> Track:
    track: Track = [] if program is None else [(0, mido.Message("program_change", channel=channel, program=program))]
    for key, onset, end, velocity in notes:
        track.append((onset, mido.Message("note_on", channel=channel, note=key, velocity=min(max(velocity, 1), 127))))
        track.append((end, mido.Message("note_off", channel=channel, note=key)))
    return track


def _controls(seconds: float, channel: int, *pairs: tuple[int, int]) -> Track:
    return [(seconds, mido.Message("control_change", channel=channel, control=n, value=value)) for n, value in pairs]


def _sysex(text: str) -> Track:
    return [(0, mido.Message("sysex", data=bytes.fromhex(text)))]


def _pulse(tune: list[Note]) -> float:
    return float(np.clip(np.median(np.diff([note.onset for note in tune])), 0.3, 0.7))


def _bass(tune: list[Note], rng: Generator) -> Track:
    pulse = _pulse(tune)
    roots = rng.choice([36, 41, 43, 45], int(tune[-1].end / pulse) // 4 + 1).repeat(4).tolist()
    return played((Note(root, beat * pulse, (beat + 0.9) * pulse) for beat, root in enumerate(roots)), 1, 33)


def plain(tune: list[Note], rng: Generator) -> list[Track]:
    return [played(tune)]


def slurs_as_pitch_bend(tune: list[Note], rng: Generator) -> list[Track]:
    reach, glide, vibrato = int(rng.choice([2, 7, 12, 24])), rng.choice([0, 0.04, 0.08]), rng.choice([0, 0.25, 0.45])
    track = [] if reach == 2 else _controls(0, 0, (101, 0), (100, 0), (6, reach))
    slurs = [[tune[0]]]
    for note in tune[1:]:
        last = slurs[-1][-1]
        can_slur = note.key != last.key and abs(note.key - slurs[-1][0].key) <= reach and note.onset - last.end < 0.15
        if can_slur and rng.random() < 0.7:
            slurs[-1].append(note)
        else:
            slurs.append([note])
    for slur in slurs:
        first, scoop = slur[0], rng.choice([0, 0, -1, -2])
        times, offsets = [first.onset, first.onset + 0.06], [scoop, 0]
        for before, note in pairwise(slur):
            times += [note.onset - glide / 2 - 0.001, note.onset + glide / 2]
            offsets += [before.key - first.key, note.key - first.key]
        moments = np.arange(first.onset, slur[-1].end - 0.005, 0.02)
        curve = np.interp(moments, times, offsets) + vibrato * np.sin(2 * np.pi * 5.5 * (moments - first.onset))
        wheel = np.rint(curve / reach * 8192).clip(-8192, 8191).astype(int).tolist()
        track += [(at, mido.Message("pitchwheel", pitch=value)) for at, value in zip(moments, wheel, strict=True)]
        track += played([first._replace(end=slur[-1].end)])
    return [track]


def _strokes(note: Note, keys: tuple[int, int], pace: float, accent: int, rng: Generator) -> list[Note]:
    onsets = np.linspace(note.onset, note.end, max(round((note.end - note.onset) / pace), 1), endpoint=False)
    length = 0.85 * (note.end - note.onset) / len(onsets)
    onsets[1:] += rng.uniform(-0.004, 0.004, len(onsets) - 1)
    return [
        Note(keys[place % 2], onset, onset + length, 80 + accent * (place == 0) + int(rng.integers(-4, 5)))
        for place, onset in enumerate(onsets.tolist())
    ]


def tremolo(tune: list[Note], rng: Generator) -> list[Track]:
    pace, accent, shortest = rng.uniform(0.05, 0.085), int(rng.choice([0, 0, 25])), rng.choice([0, 0, 0.4])
    shaken = (_strokes(n, (n.key, n.key), pace, accent, rng) if n.end - n.onset > shortest else [n] for n in tune)
    return [played(stroke for strokes in shaken for stroke in strokes)]


def trills(tune: list[Note], rng: Generator) -> list[Track]:
    pace, shortest, notes = rng.uniform(0.05, 0.085), max(0.4, rng.uniform(0.9, 1.5) * _pulse(tune)), []
    for note in tune:
        keys = (note.key, note.key + int(rng.integers(1, 3)))
        is_trilled = note.end - note.onset >= shortest and rng.random() < 0.8
        notes += _strokes(note, keys if rng.random() < 0.7 else keys[::-1], pace, 0, rng) if is_trilled else [note]
    return [played(notes)]


def _left_hand(tune: list[Note], rng: Generator, velocity: int) -> list[Note]:
    """Broken chords, an Alberti bass, a stride or block chords, a little way under the tune."""
    patterns = (
        [(0,), (7,), (12,), (7,)],
        [(0,), (7,), (4,), (7,)],
        [(0,), (7,), (12,), (16,)],
        [(-12,), (), (0, 4, 7), ()],
        [(0, 4, 7), (), (0, 4, 7), ()],
    )
    pattern, step, held = patterns[rng.integers(5)], _pulse(tune) / rng.choice([1, 2, 2]), rng.choice([0.9, 1.1, 2])
    ceiling, notes = min(note.key for note in tune) - int(rng.integers(1, 8)), []
    for bar in range(int(tune[-1].end / (4 * step)) + 1):
        root = ceiling - max(max(chord, default=0) for chord in pattern) - int(rng.choice([0, 2, 5, 7]))
        for place, chord in enumerate(pattern):
            onset = (4 * bar + place) * step
            notes += [Note(max(root + above, 21), onset, onset + held * step, velocity) for above in chord]
    return notes


def _humanly(notes: list[Note], rng: Generator, spread_seconds: float) -> list[Note]:
    late, touch = rng.normal(0, spread_seconds, len(notes)).tolist(), rng.normal(0, 6, len(notes)).tolist()
    return [
        Note(note.key, note.onset + by, note.end + by, round(note.velocity + harder))
        for note, by, harder in zip(notes, late, touch, strict=True)
    ]


def pedalled_piano(tune: list[Note], rng: Generator) -> list[Track]:
    touch = rng.uniform(0.1, 0.25)
    right = [note._replace(end=min(note.end, note.onset + touch), velocity=85) for note in tune]
    track = played(_humanly(right + _left_hand(tune, rng, int(rng.integers(48, 80))), rng, 0.008))
    for change in np.arange(0, tune[-1].end, 4 * _pulse(tune)).tolist():
        track += _controls(change, 0, (64, 0)) + _controls(change + 0.04, 0, (64, 127))
    return [track]


def two_handed_piano(tune: list[Note], rng: Generator) -> list[Track]:
    in_octaves, chord_share, roll = rng.random() < 0.3, rng.uniform(0, 0.6), rng.choice([0, 0.03, 0.06])
    lift, right = 12 * int(in_octaves), []
    for note in tune:
        end = note.onset + (note.end - note.onset) * rng.choice(
            [0.5, 0.9, 1.05, 1.3, 1.9], p=[0.15, 0.3, 0.3, 0.15, 0.1]
        )
        right.append(Note(note.key + lift, note.onset, end, 82))
        under = [12] * int(in_octaves)
        if rng.random() < chord_share:
            under = [int(rng.integers(3, 6)), *(under or [int(rng.integers(7, 10))])]
        for place, below in enumerate(under, 1):
            right.append(Note(note.key + lift - below, note.onset - place * roll, min(end, note.end), 68))
    return [played(_humanly(right + _left_hand(tune, rng, int(rng.integers(52, 82))), rng, 0.014))]


def channel_for_each_string(tune: list[Note], rng: Generator) -> list[Track]:
    ring, fret, track = rng.choice([0, 0, 0.15]), int(rng.integers(0, 6)), []
    for note in tune:
        string = sum(note.key - 9 < open_key + fret for open_key in (64, 59, 55, 50, 45))
        track += played([note._replace(key=note.key - 9, end=note.end + ring)], 10 + string, 25)
    return [track, _bass(tune, rng)][: rng.integers(1, 3)]


def channel_for_each_note(tune: list[Note], rng: Generator) -> list[Track]:
    channels, ring = int(rng.integers(2, 8)), rng.choice([0, 0.03])
    held = [note._replace(end=note.end + ring) for note in tune]
    voices = [played(held[place::channels], 2 + place) for place in range(channels)]
    return [*(voices if rng.random() < 0.3 else [[event for voice in voices for event in voice]]), _bass(tune, rng)]


def passed_between_instruments(tune: list[Note], rng: Generator) -> list[Track]:
    programs = rng.choice([0, 40, 56, 65, 71, 73], rng.integers(2, 4), replace=False).tolist()
    octaves, turn = [0, *rng.choice([0, 0, 12, -12], 2).tolist()], int(rng.integers(4, 11))
    shares: list[list[Note]] = [[] for _ in programs]
    for place, note in enumerate(tune):
        player = place // turn % len(programs)
        shares[player].append(note._replace(key=note.key + octaves[player]))
    return [*(played(share, 2 + n, programs[n]) for n, share in enumerate(shares)), _bass(tune, rng)]


def stray_overtones(tune: list[Note], rng: Generator) -> list[Track]:
    share, velocity, strays = rng.uniform(0.15, 0.4), int(rng.choice([30, 45, 60, 90])), []
    for note in tune:
        if rng.random() < share:
            length, above = note.end - note.onset, int(rng.choice([12, 12, 19, 24]))
            onset = note.onset + rng.choice([0, 0.01, 0.3 * length])
            strays.append(Note(note.key + above, onset, min(onset + rng.uniform(0.3, 1) * length, note.end), velocity))
    return [played(tune + strays)]


def marker_notes(tune: list[Note], rng: Generator) -> list[Track]:
    phrase, keys = int(rng.integers(4, 12)), [[105], [105, 106], [116, 103], [12, 14], [0, 127]][rng.integers(5)]
    phrases = [tune[start : start + phrase] for start in range(0, len(tune), phrase)]
    return [played(tune + [Note(int(rng.choice(keys)), notes[0].onset - 0.02, notes[-1].end) for notes in phrases])]


def second_port(tune: list[Note], rng: Generator) -> list[Track]:
    """The first port makes drums of the channel on which the second plays the tune."""
    channel = int(rng.integers(10, 16))
    setup = _sysex(f"41104212401{channel:x}150200" if rng.random() < 0.5 else f"43104c080{channel:x}0702")
    beat = (Note(36 + 6 * (place % 2), place / 4, place / 4 + 0.1) for place in range(int(4 * tune[-1].end)))
    tracks = (setup + played(beat, channel), _bass(tune, rng), played(tune, channel, 73))
    return [[(0, mido.MetaMessage("midi_port", port=n // 2)), *track] for n, track in enumerate(tracks)]


def on_channel_10(tune: list[Note], rng: Generator) -> list[Track]:
    setup = _sysex("43104c08090700") if rng.random() < 0.25 else []
    return [setup + played(tune, 9, int(rng.choice([0, 0, 56, 73]))), _bass(tune, rng)]


def set_by_an_earlier_track(tune: list[Note], rng: Generator) -> list[Track]:
    """A track of controllers fades the tune out, and transposes it midway, which its keys make up for."""
    middle, shift = len(tune) // int(rng.integers(2, 6)), int(rng.choice([-5, -3, 2, 4]))
    setup = _controls(tune[middle].onset - 0.002, 0, (101, 0), (100, 2), (6, 64 + shift))
    keys = tune[:middle] + [note._replace(key=note.key - shift) for note in tune[middle:]]
    return [setup + _controls(tune[-1].end, 0, (7, 0)), played(keys), _bass(tune, rng)]


WRITERS: dict[str, Writer] = {
    writer.__name__.replace("_", " "): writer
    for writer in (
        *(plain, slurs_as_pitch_bend, tremolo, trills, pedalled_piano, two_handed_piano, channel_for_each_string),
        *(channel_for_each_note, passed_between_instruments, stray_overtones, marker_notes, second_port),
        *(on_channel_10, set_by_an_earlier_track),
    )
}
