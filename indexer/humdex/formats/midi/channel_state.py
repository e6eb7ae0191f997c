"""The settings under which each note sounds. A player follows them by time, for each channel of each port."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from humdex.formats.midi import events, system_messages
from humdex.music.arrays import Doubles, Longs
from humdex.music.jit import kernel

# What messages have made of a channel.
UNSTATED, PITCHED, DRUMS = 0, 1, 2

# A channel's settings are held by the number of their control. These two have none.
_FINE_TUNING, _COARSE_TUNING, _SETTINGS = 136, 137, 138
_BEND_RANGE_PARAMETER, _FINE_PARAMETER, _COARSE_PARAMETER, _MPE_PARAMETER, _NO_PARAMETER = 0, 1, 2, 6, 127
_DEFAULT_VOLUME, _DEFAULT_BEND_SEMITONES, _MPE_BEND_SEMITONES = 100, 2, 48
_FINE_STEPS_PER_SEMITONE = 64
_FULL_BEND = 8192
_GM2_DRUM_BANK, _GM2_MELODY_BANK, _FIRST_XG_DRUM_BANK = 120, 121, 126
_LEAST_BEND_SEMITONES = 0.5  # a channel that never bends further has only vibrato and tuning


class Curve(NamedTuple):
    """Each value holds from its tick until the next."""

    ticks: Longs
    values: Doubles


@dataclass(frozen=True)
class ChannelState:
    """Each array has a value for each note, at its onset. `channel` counts on from port to port, 16 to each."""

    channel: Longs
    program: Longs
    volume: Longs
    mode: Longs
    tuning_semitones: Doubles
    bend_curves: dict[int, Curve]
    pedal_curves: dict[int, Curve]

    def controls_followed(self, notes: Longs) -> int:
        """The bends and pedal changes on the channel of each of these notes, added up."""
        all_curves = (self.bend_curves, self.pedal_curves)
        return sum(
            len(curves[own].ticks) for own in self.channel[notes].tolist() for curves in all_curves if own in curves
        )

    def bends(self, note: int) -> Curve | None:
        """The pitch bend of this note's channel, in semitones."""
        return self.bend_curves.get(int(self.channel[note]))

    def pedal_end_ticks(self, note: int, release_ticks: Longs) -> Longs | None:
        """When keys released on this note's channel fall silent, or None if it has no sustain pedal."""
        pedal = self.pedal_curves.get(int(self.channel[note]))
        if pedal is None:
            return None
        is_down = np.append(0, pedal.values)[np.searchsorted(pedal.ticks, release_ticks)] > 0
        lifts = np.append(pedal.ticks[pedal.values == 0], release_ticks.max())
        return np.where(is_down, lifts[np.searchsorted(lifts[:-1], release_ticks)], release_ticks)


def follow(notes: Longs, controls: Longs, port_of_track: Longs, *, is_xg: bool) -> ChannelState:
    """Play the tables of `events` in order of time. At one tick, controls come before notes."""
    controls = controls.take(np.argsort(controls[:, events.TICK], kind="stable"), axis=0)
    note_channels, control_channels = (
        16 * port_of_track[table[:, events.TRACK]] + table[:, events.CHANNEL] for table in (notes, controls)
    )
    note_order = np.argsort(notes[:, events.TICK], kind="stable")
    settings = np.zeros((16 * (port_of_track.max() + 1), _SETTINGS), np.int64)
    settings[:, events.CHANNEL_VOLUME] = _DEFAULT_VOLUME
    settings[:, system_messages.BEND_RANGE] = _DEFAULT_BEND_SEMITONES
    settings[:, events.REGISTERED_LOW] = _NO_PARAMETER
    settings[:, system_messages.DRUM_MODE] = -1
    at_onset, bends = np.empty((4, len(notes)), np.int64), np.empty(len(controls))
    _play(notes, note_order, note_channels, controls, control_channels, is_xg, settings, at_onset, bends)
    program, volume, mode, tuning_steps = at_onset

    def curves(control: int, values: Doubles, least: float) -> dict[int, Curve]:
        kinds = controls[:, events.CONTROL]
        rows = np.flatnonzero((kinds == control) | (kinds == events.RESET_CONTROLLERS))
        rows = rows[np.argsort(control_channels[rows], kind="stable")]
        ticks, channels = controls[:, events.TICK][rows], control_channels[rows]
        values = np.where(kinds[rows] == control, values[rows], 0.0)
        moved = np.flatnonzero(np.bincount(channels[np.abs(values) > least]))
        spans = map(slice, np.searchsorted(channels, moved), np.searchsorted(channels, moved, side="right"))
        return {channel: Curve(ticks[own], values[own]) for channel, own in zip(moved.tolist(), spans, strict=True)}

    return ChannelState(
        channel=note_channels,
        program=program,
        volume=volume,
        mode=mode,
        tuning_semitones=tuning_steps / _FINE_STEPS_PER_SEMITONE,
        bend_curves=curves(events.PITCH_BEND, bends, _LEAST_BEND_SEMITONES),
        pedal_curves=curves(events.SUSTAIN_PEDAL, (controls[:, events.VALUE] >= 64).astype(float), 0),
    )


@kernel
def _play(
    notes: Longs,
    note_order: Longs,
    note_channels: Longs,
    controls: Longs,
    control_channels: Longs,
    is_xg: bool,
    settings: Longs,
    at_onset: Longs,
    bends: Doubles,
) -> None:
    """Fill `at_onset`, of shape (4, notes), with program, volume, mode and tuning, and `bends` in semitones.

    `settings` has the shape (channels, _SETTINGS). A port's own settings are held by its first channel.
    """
    done = 0
    for place in range(len(notes) + 1):
        note = note_order[min(place, len(notes) - 1)]
        while done < len(controls) and (place == len(notes) or controls[done, events.TICK] <= notes[note, events.TICK]):
            channel, control, value = (
                control_channels[done],
                controls[done, events.CONTROL],
                controls[done, events.VALUE],
            )
            own = settings[channel]
            own[control] = value
            if control in (events.UNREGISTERED_LOW, events.UNREGISTERED_HIGH):
                own[events.REGISTERED_LOW] = _NO_PARAMETER
            elif control == system_messages.DRUM_MODE and value == 0:
                own[events.BANK_SELECT] = 0
            elif control == events.DATA_ENTRY and own[events.REGISTERED_HIGH] == 0:
                parameter = own[events.REGISTERED_LOW]
                if parameter == _BEND_RANGE_PARAMETER:
                    own[system_messages.BEND_RANGE] = value
                elif parameter in (_FINE_PARAMETER, _COARSE_PARAMETER):
                    own[_FINE_TUNING if parameter == _FINE_PARAMETER else _COARSE_TUNING] = value - 64
                elif parameter == _MPE_PARAMETER and channel % 16 in (0, 15):
                    for member in range(1, min(value, 15) + 1):
                        member_channel = channel + member if channel % 16 == 0 else channel - member
                        settings[member_channel, system_messages.BEND_RANGE] = _MPE_BEND_SEMITONES
            bends[done] = own[events.PITCH_BEND] / _FULL_BEND * own[system_messages.BEND_RANGE]
            done += 1
        if place == len(notes):
            break
        own, port = settings[note_channels[note]], settings[note_channels[note] // 16 * 16]
        bank, drum_mode = own[events.BANK_SELECT], own[system_messages.DRUM_MODE]
        mode = UNSTATED
        if bank == _GM2_DRUM_BANK or (is_xg and bank >= _FIRST_XG_DRUM_BANK):
            mode = DRUMS
        elif bank == _GM2_MELODY_BANK or drum_mode == 0:
            mode = PITCHED
        elif drum_mode > 0:
            mode = DRUMS
        whole_semitones = own[_COARSE_TUNING] + own[system_messages.KEY_SHIFT]
        whole_semitones += port[system_messages.MASTER_COARSE_TUNING] + port[system_messages.MASTER_KEY_SHIFT]
        fine_steps = own[_FINE_TUNING] + port[system_messages.MASTER_FINE_TUNING]
        at_onset[0, note], at_onset[1, note] = own[events.PROGRAM_CHANGE], own[events.CHANNEL_VOLUME]
        at_onset[2, note], at_onset[3, note] = mode, whole_semitones * _FINE_STEPS_PER_SEMITONE + fine_steps
