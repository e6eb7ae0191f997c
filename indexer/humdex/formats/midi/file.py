"""The bytes of a MIDI file as parts, timed in seconds and beats, and the file's text."""

import struct
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from humdex.formats.errors import UnusableFile
from humdex.formats.midi import events
from humdex.music.arrays import Doubles, Longs

MAX_FILE_BYTES = 16 << 20
MAX_NOTES = 500_000
MAX_MESSAGES = 500_000
MAX_PARTS = 1024
MAX_HOURS = 6
MAX_BEATS = 200_000

ALL_PARTS = "all"

TEXT, TRACK_NAME, INSTRUMENT_NAME, LYRIC = 1, 3, 4, 5
_SET_TEMPO = 0x51
_DEFAULT_BEAT_SECONDS = 0.5
_SHORTEST_BEAT_SECONDS = 0.001  # a faster tempo is damage
_DRUM_CHANNEL = 9
_GM2_DRUM_BANK, _GM2_MELODY_BANK = 120, 121
_XG_DRUM_BANKS = (126, 127)


class Text(NamedTuple):
    """A text event. MIDI does not say how its bytes are encoded."""

    track: int
    kind: int
    seconds: float
    raw: bytes


@dataclass(frozen=True)
class Part:
    """What one track plays on one channel, in order of onset. Tracks and channels count from 0."""

    track: int
    channel: int
    program: int
    is_drums: bool
    semitones: Doubles
    loudness: Doubles
    onset_seconds: Doubles
    end_seconds: Doubles
    onset_beats: Doubles
    end_beats: Doubles

    @property
    def label(self) -> str:
        return f"{self.track}:{self.channel}" if self.track >= 0 else ALL_PARTS

    def __len__(self) -> int:
        return len(self.semitones)


@dataclass(frozen=True)
class MidiFile:
    parts: list[Part]
    texts: list[Text]

    @cached_property
    def track_names(self) -> dict[int, bytes]:
        """Some sequencers name a track only by an instrument name or a text event at its start."""
        naming = [text for text in self.texts if text.kind != LYRIC and text.seconds == 0 and text.raw.strip()]
        naming.sort(key=lambda text: (TRACK_NAME, INSTRUMENT_NAME, TEXT).index(text.kind))
        return {text.track: text.raw for text in reversed(naming)}


def played_together(parts: list[Part]) -> Part:
    """The parts as one, labelled `ALL_PARTS`."""
    columns = ("semitones", "loudness", "onset_seconds", "end_seconds", "onset_beats", "end_beats")
    joined = np.array([np.concatenate([getattr(part, column) for part in parts]) for column in columns])
    order = np.argsort(joined[columns.index("onset_seconds")], kind="stable")
    return Part(-1, -1, parts[0].program, False, *joined.take(order, axis=1))


def read_midi(data: bytes) -> MidiFile:
    """Read a file of type 0, 1 or 2, whatever wraps it, as far as it can be read."""
    if len(data) > MAX_FILE_BYTES:
        raise UnusableFile(f"larger than {MAX_FILE_BYTES >> 20} MiB")
    header = data.find(b"MThd")
    if header < 0:
        raise UnusableFile("not a MIDI file: it has no MThd header" if data else "the file is empty")
    spans = _track_spans(data, header)
    if not spans:
        raise UnusableFile("cut short before its first track")
    file_type, division = struct.unpack_from(">HxxH", data, header + 8)

    notes, messages = _scan(data, spans)
    if file_type == 2:
        _play_in_turn(notes, messages, len(spans))
    rows = messages.tolist()
    clock = _Clock(division, [(tick, data[a:b]) for _, tick, kind, a, b in rows if kind == _SET_TEMPO])
    texts = [
        Text(track, kind, seconds, data[a:b])
        for (track, _, kind, a, b), seconds in zip(rows, clock.seconds(messages[:, events.TICK]).tolist(), strict=True)
        if kind in (TEXT, TRACK_NAME, INSTRUMENT_NAME, LYRIC)
    ]
    system_messages = [(tick, data[a:b]) for _, tick, kind, a, b in rows if kind == events.SYSEX]
    _apply_master_tuning(notes, system_messages)
    return MidiFile(_parts(notes, clock, [raw for _, raw in system_messages]), texts)


def _track_spans(data: bytes, header: int) -> list[tuple[int, int]]:
    """Where each track's events lie. Stated lengths are often wrong, so a track runs until the next begins."""
    spans = []
    at = data.find(b"MTrk", header + 14)
    while 0 <= at <= len(data) - 8:
        start = at + 8
        stated_stop = start + int.from_bytes(data[at + 4 : start])
        length_is_right = data[stated_stop - 3 : stated_stop] == b"\xff\x2f\x00" and stated_stop - 3 >= start
        at = data.find(b"MTrk", stated_stop if length_is_right else start)
        spans.append((start, at if at >= 0 else len(data)))
        if len(spans) > MAX_PARTS:
            raise UnusableFile(f"more than {MAX_PARTS:,} tracks")
    return spans


def _scan(data: bytes, spans: list[tuple[int, int]]) -> tuple[Longs, Longs]:
    most_events = len(data) // 3
    notes = np.empty((min(most_events, MAX_NOTES) + 1, events.NOTE_COLUMNS), np.int64)
    messages = np.empty((min(most_events, MAX_MESSAGES) + 1, events.MESSAGE_COLUMNS), np.int64)
    note_count, message_count = events.scan_tracks(
        np.frombuffer(data, np.uint8), np.array(spans, np.int64), notes, messages, np.zeros((16, 3, 256), np.int64)
    )
    if note_count > MAX_NOTES:
        raise UnusableFile(f"more than {MAX_NOTES:,} notes")
    if message_count > MAX_MESSAGES:
        raise UnusableFile(f"more than {MAX_MESSAGES:,} text, tempo and system events")
    if not note_count:
        raise UnusableFile("it has no notes")
    return notes[:note_count], messages[:message_count]


def _play_in_turn(notes: Longs, messages: Longs, track_count: int) -> None:
    """The tracks of a type 2 file follow one another."""
    lengths = np.zeros(track_count, np.int64)
    np.maximum.at(lengths, notes[:, events.TRACK], np.maximum(notes[:, events.TICK], notes[:, events.END_TICK]))
    starts = np.cumsum(lengths) - lengths
    messages[:, events.TICK] += starts[messages[:, events.TRACK]]
    notes[:, events.TICK] += starts[notes[:, events.TRACK]]
    notes[:, events.END_TICK] += starts[notes[:, events.TRACK]] * (notes[:, events.END_TICK] != events.NO_END)


def _apply_master_tuning(notes: Longs, system_messages: list[tuple[int, bytes]]) -> None:
    """Add the fine and the coarse tuning that General MIDI 2 sets for all channels at once."""
    for message_id, steps in ((b"\x04\x03", 1), (b"\x04\x04", events.TUNING_STEPS_PER_SEMITONE)):
        changes = {
            tick: ((raw[5] & 0x7F) - 64) * steps
            for tick, raw in system_messages
            if len(raw) > 5 and raw[0] == 0x7F and raw[2:4] == message_id
        }
        if changes:
            ticks, tunings = np.array([(-1, 0), *sorted(changes.items())]).T
            notes[:, events.TUNING] += tunings[np.searchsorted(ticks, notes[:, events.TICK], side="right") - 1]


class _Clock:
    """Turns ticks into seconds and beats. Both are linear between tempo changes."""

    _FAR_TICK = 2.0**52

    def __init__(self, division: int, tempo_changes: list[tuple[int, bytes]]) -> None:
        beat_seconds = {0.0: _DEFAULT_BEAT_SECONDS}
        for tick, raw in tempo_changes:
            if (seconds := int.from_bytes(raw[:3]) / 1e6) >= _SHORTEST_BEAT_SECONDS:
                beat_seconds[tick] = seconds
        ticks = sorted(beat_seconds)
        self._ticks = np.array([*ticks, self._FAR_TICK])
        tempo = np.array([beat_seconds[tick] for tick in ticks])
        is_smpte = division >= 0x8000
        if not division & (0xFF if is_smpte else 0x7FFF):
            raise UnusableFile("its header gives a time division of zero")
        steps = self._ticks[1:] - self._ticks[:-1]
        self._seconds, self._beats = np.zeros((2, len(self._ticks)))
        if is_smpte:
            frames = 256 - (division >> 8)
            self._seconds[1:] = self._ticks[1:] / ((29.97 if frames == 29 else frames) * (division & 0xFF))
            self._beats[1:] = (np.diff(self._seconds) / tempo).cumsum()
        else:
            self._beats[1:] = self._ticks[1:] / division
            self._seconds[1:] = (steps / division * tempo).cumsum()
        self.first_beat_ticks = max(1, round(self._ticks[1] / self._beats[1]))

    def seconds(self, ticks: Longs) -> Doubles:
        return np.interp(ticks, self._ticks, self._seconds)

    def beats(self, ticks: Longs) -> Doubles:
        return np.interp(ticks, self._ticks, self._beats)


def _parts(notes: Longs, clock: _Clock, system_messages: list[bytes]) -> list[Part]:
    part_of_note = notes[:, events.TRACK] * 16 + notes[:, events.CHANNEL]
    order = np.argsort(part_of_note, kind="stable")
    notes, part_of_note = notes[order], part_of_note[order]
    bounds = [0, *((part_of_note[1:] != part_of_note[:-1]).nonzero()[0] + 1).tolist(), len(notes)]
    if len(bounds) - 1 > MAX_PARTS:
        raise UnusableFile(f"more than {MAX_PARTS:,} parts")
    drum_channels, drum_banks = _drum_settings(system_messages)
    semitones = (notes[:, events.KEY] + notes[:, events.TUNING] / events.TUNING_STEPS_PER_SEMITONE).clip(1, 127)

    parts = []
    for start, stop in pairwise(bounds):
        own = notes[start:stop]
        onsets = own[:, events.TICK]
        ends = _ends(onsets, own[:, events.END_TICK], clock.first_beat_ticks)
        typical = own[len(own) // 2].tolist()
        bank = typical[events.BANK]
        part = Part(
            track=typical[events.TRACK],
            channel=typical[events.CHANNEL],
            program=typical[events.PROGRAM],
            is_drums=bank in drum_banks or (typical[events.CHANNEL] in drum_channels and bank != _GM2_MELODY_BANK),
            semitones=semitones[start:stop],
            loudness=own[:, events.VELOCITY] * own[:, events.VOLUME] / 127**2,
            onset_seconds=clock.seconds(onsets),
            end_seconds=clock.seconds(ends),
            onset_beats=clock.beats(onsets),
            end_beats=clock.beats(ends),
        )
        if part.end_seconds.max() > MAX_HOURS * 3600 or part.onset_beats[-1] > MAX_BEATS:
            raise UnusableFile(f"longer than {MAX_HOURS} hours or {MAX_BEATS:,} beats")
        parts.append(part)
    return parts


def _ends(onsets: Longs, ends: Longs, beat_ticks: int) -> Longs:
    """A note with no end, or no length, lasts until the part's next note, and at most four beats."""
    endless = ends <= onsets
    if not endless.any():
        return ends
    following = np.append(onsets, onsets[-1] + beat_ticks)[np.searchsorted(onsets, onsets, side="right")]
    return np.where(endless, np.minimum(following, onsets + 4 * beat_ticks), ends)


def _drum_settings(system_messages: list[bytes]) -> tuple[set[int], set[int]]:
    """The channels and the banks that play drums: General MIDI's, as changed by Roland GS and Yamaha XG messages."""
    channels, banks = {_DRUM_CHANNEL}, {_GM2_DRUM_BANK}
    for raw in system_messages:
        if len(raw) < 8:
            continue
        if raw[0] == 0x43 and raw[2] == 0x4C:
            banks.update(_XG_DRUM_BANKS)
        elif raw[0] == 0x41 and raw[2:5] == b"\x42\x12\x40" and raw[5] >> 4 == 1 and raw[6] == 0x15:
            # GS numbers its parts with the drum channel first.
            block = raw[5] & 0x0F
            channel = _DRUM_CHANNEL if block == 0 else block - 1 if block <= _DRUM_CHANNEL else block
            (channels.add if raw[7] else channels.discard)(channel)
    return channels, banks
