"""The bytes of a MIDI file as parts, timed in seconds and beats, and the file's text."""

import struct
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from humdex.formats.errors import UnusableFile
from humdex.formats.midi import channel_state, events, system_messages
from humdex.formats.midi.clock import Clock
from humdex.formats.midi.drums import DRUM_CHANNEL, is_pitched_music
from humdex.formats.midi.pitch_bend import bent_notes
from humdex.music.arrays import Bools, Doubles, Longs

MAX_FILE_BYTES = 16 << 20
MAX_NOTES = 500_000
MAX_MESSAGES = 500_000
MAX_CONTROLS = 2_000_000
MAX_PARTS = 1024
MAX_HOURS = 6
MAX_BEATS = 200_000

ALL_PARTS = "all"
TOGETHER = "&"  # between the labels of parts that are played as one

TEXT, TRACK_NAME, INSTRUMENT_NAME, LYRIC = 1, 3, 4, 5
_DEVICE_NAME, _PORT, _SET_TEMPO = 0x09, 0x21, 0x51
_TOO_MANY_CONTROLS = f"more than {MAX_CONTROLS:,} controller and pitch bend events"
_USUAL_CONTROLS = 100_000  # a file with more is scanned twice, so that the others need less memory
_LEAST_PITCHED_SHARE = 0.25  # with less, a part is drums that began before their channel was set up
_NOTE_FIELDS = ("semitones", "loudness", "onset_seconds", "end_seconds", "onset_beats", "end_beats", "pedal_seconds")


class Text(NamedTuple):
    """A text event. MIDI does not say how its bytes are encoded."""

    track: int
    kind: int
    seconds: float
    raw: bytes


@dataclass(frozen=True)
class Part:
    """What one track plays on one channel, in order of onset. Tracks and channels count from 0.

    Each array has one value per note. A note ends when its key is released, and rings `pedal_seconds` longer.
    """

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
    pedal_seconds: Doubles
    joined_label: str = ""

    @property
    def label(self) -> str:
        return self.joined_label or f"{self.track}:{self.channel}"

    def __len__(self) -> int:
        return len(self.semitones)

    def __getitem__(self, notes: Longs | Bools) -> "Part":
        fields = vars(self)
        return Part(**fields | {field: fields[field][notes] for field in _NOTE_FIELDS})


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


def played_together(parts: list[Part], label: str = "") -> Part:
    """The parts as one, with the track, channel and instrument of the first."""
    notes: dict[str, Any] = {field: np.concatenate([getattr(part, field) for part in parts]) for field in _NOTE_FIELDS}
    joined = replace(parts[0], joined_label=label or TOGETHER.join(part.label for part in parts), **notes)
    return joined[np.argsort(joined.onset_seconds, kind="stable")]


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

    notes, controls, messages = _scan(data, spans)
    if file_type == 2:
        _play_in_turn(notes, controls, messages, len(spans))
    rows = messages.tolist()
    clock = Clock(division, [(tick, data[a:b]) for _, tick, kind, a, b in rows if kind == _SET_TEMPO])
    texts = [
        Text(track, kind, seconds, data[a:b])
        for (track, _, kind, a, b), seconds in zip(rows, clock.seconds(messages[:, events.TICK]).tolist(), strict=True)
        if kind in (TEXT, TRACK_NAME, INSTRUMENT_NAME, LYRIC)
    ]
    system = [(track, tick, data[a:b]) for track, tick, kind, a, b in rows if kind == events.SYSEX]
    controls = np.concatenate([system_messages.as_controls(system), controls])
    stated_ports = [(track, data[a:b]) for track, _, kind, a, b in rows if kind in (_PORT, _DEVICE_NAME)]
    ports = _ports(stated_ports, notes, len(spans))
    state = channel_state.follow(notes, controls, ports, is_xg=any(system_messages.is_xg(raw) for *_, raw in system))
    return MidiFile(_parts(notes, state, clock), texts)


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


def _scan(data: bytes, spans: list[tuple[int, int]], room: int = _USUAL_CONTROLS) -> tuple[Longs, Longs, Longs]:
    """The tables of notes, controls and messages. `room` is how many controls are expected at most."""
    most_events = len(data) // 2
    notes = np.empty((min(most_events, MAX_NOTES) + 1, events.NOTE_COLUMNS), np.int64)
    controls = np.empty((min(most_events, room), events.CONTROL_COLUMNS), np.int64)
    messages = np.empty((min(most_events, MAX_MESSAGES) + 1, events.MESSAGE_COLUMNS), np.int64)
    keys = np.zeros((16, 2, 128), np.int64)
    note_count, control_count, message_count = events.scan_tracks(
        np.frombuffer(data, np.uint8), np.array(spans, np.int64), notes, controls, messages, keys
    )
    if control_count > MAX_CONTROLS:
        raise UnusableFile(_TOO_MANY_CONTROLS)
    if note_count > MAX_NOTES:
        raise UnusableFile(f"more than {MAX_NOTES:,} notes")
    if message_count > MAX_MESSAGES:
        raise UnusableFile(f"more than {MAX_MESSAGES:,} text, tempo and system events")
    if not note_count:
        raise UnusableFile("it has no notes")
    if control_count > room:
        return _scan(data, spans, control_count)
    return notes[:note_count], controls[:control_count], messages[:message_count]


def _play_in_turn(notes: Longs, controls: Longs, messages: Longs, track_count: int) -> None:
    """The tracks of a type 2 file follow one another."""
    lengths = np.zeros(track_count, np.int64)
    np.maximum.at(lengths, notes[:, events.TRACK], np.maximum(notes[:, events.TICK], notes[:, events.END_TICK]))
    starts = np.cumsum(lengths) - lengths
    for table in (notes, controls, messages):
        table[:, events.TICK] += starts[table[:, events.TRACK]]
    notes[:, events.END_TICK] += starts[notes[:, events.TRACK]] * (notes[:, events.END_TICK] != events.NO_END)


def _ports(stated: list[tuple[int, bytes]], notes: Longs, track_count: int) -> Longs:
    """Each track's port, numbered from 0. A track that states none plays on port 0, or sets up the first in use."""
    playing = np.flatnonzero(np.bincount(notes[:, events.TRACK])).tolist()
    port_of_track = dict(reversed(stated))
    in_use = {port_of_track.get(track, b"\0") for track in playing} | set(port_of_track.values())
    numbers = {port: number for number, port in enumerate(sorted(in_use))}
    ports = np.zeros(track_count, np.int64)
    ports[list(port_of_track)] = [numbers[port] for port in port_of_track.values()]
    return ports


def _parts(notes: Longs, state: channel_state.ChannelState, clock: Clock) -> list[Part]:
    part_of_note = notes[:, events.TRACK] * 16 + notes[:, events.CHANNEL]
    order = np.argsort(part_of_note, kind="stable")
    bounds = [0, *(np.flatnonzero(np.diff(part_of_note[order])) + 1).tolist(), len(notes)]
    if len(bounds) - 1 > MAX_PARTS:
        raise UnusableFile(f"more than {MAX_PARTS:,} parts")
    semitones = (notes[:, events.KEY] + state.tuning_semitones).clip(1, 127)
    loudness = notes[:, events.VELOCITY] * state.volume / 127**2
    is_drum = _drum_notes(notes, state, clock)
    if state.controls_followed(order[bounds[:-1]]) > MAX_CONTROLS:
        raise UnusableFile(_TOO_MANY_CONTROLS)

    parts, note_count = [], 0
    for start, stop in pairwise(bounds):
        own = order[start:stop]
        drum_count = np.count_nonzero(is_drum[own])
        is_drums = bool(drum_count > (1 - _LEAST_PITCHED_SHARE) * len(own))
        if drum_count and not is_drums:
            own = own[~is_drum[own]]
        onsets = notes[:, events.TICK][own]
        ends = _ends(onsets, notes[:, events.END_TICK][own], clock.first_beat_ticks)
        typical = own[len(own) // 2]
        end_seconds = clock.seconds(ends)
        pedal_ends = state.pedal_end_ticks(typical, ends)
        part = Part(
            track=int(notes[typical, events.TRACK]),
            channel=int(notes[typical, events.CHANNEL]),
            program=int(state.program[typical]),
            is_drums=is_drums,
            semitones=semitones[own],
            loudness=loudness[own],
            onset_seconds=clock.seconds(onsets),
            end_seconds=end_seconds,
            onset_beats=clock.beats(onsets),
            end_beats=clock.beats(ends),
            pedal_seconds=np.zeros(len(own)) if pedal_ends is None else clock.seconds(pedal_ends) - end_seconds,
        )
        if end_seconds.max() > MAX_HOURS * 3600 or part.onset_beats[-1] > MAX_BEATS:
            raise UnusableFile(f"longer than {MAX_HOURS} hours or {MAX_BEATS:,} beats")
        bends = None if is_drums else state.bends(typical)
        parts.append(_bent(part, clock.seconds(bends.ticks), bends.values, clock) if bends else part)
        note_count += len(parts[-1])
        if note_count > MAX_NOTES:
            raise UnusableFile(f"more than {MAX_NOTES:,} notes, with those that pitch bend makes")
    return parts


def _drum_notes(notes: Longs, state: channel_state.ChannelState, clock: Clock) -> Bools:
    """The notes that a message made drums, and those of each port's drum channel unless they are plainly music."""
    is_drum: Bools = state.mode == channel_state.DRUMS
    by_custom = np.flatnonzero((state.mode == channel_state.UNSTATED) & (notes[:, events.CHANNEL] == DRUM_CHANNEL))
    channels = state.channel[by_custom]
    for channel in np.flatnonzero(np.bincount(channels)):
        own = by_custom[channels == channel]
        onsets, ends = notes[:, events.TICK][own], notes[:, events.END_TICK][own]
        program = int(state.program[own[len(own) // 2]])
        is_drum[own] = not is_pitched_music(notes[:, events.KEY][own], onsets, ends, program, clock)
    return is_drum


def _bent(part: Part, bend_seconds: Doubles, bend_semitones: Doubles, clock: Clock) -> Part:
    """The part with a note for each pitch that its pitch bend settles on."""
    struck, offsets, onsets, ends = bent_notes(part.onset_seconds, part.end_seconds, bend_seconds, bend_semitones)
    if not offsets.any():
        return part
    order = np.argsort(onsets, kind="stable")
    part, onsets, ends = part[struck[order]], onsets[order], ends[order]
    return replace(
        part,
        semitones=(part.semitones + offsets[order]).clip(1, 127),
        onset_seconds=onsets,
        end_seconds=ends,
        onset_beats=clock.beats_at(onsets),
        end_beats=clock.beats_at(ends),
    )


def _ends(onsets: Longs, ends: Longs, beat_ticks: int) -> Longs:
    """A note with no end, or no length, lasts until the part's next note, and at most four beats."""
    endless = ends <= onsets
    if not endless.any():
        return ends
    following = np.append(onsets, onsets[-1] + beat_ticks)[np.searchsorted(onsets, onsets, side="right")]
    return np.where(endless, np.minimum(following, onsets + 4 * beat_ticks), ends)
