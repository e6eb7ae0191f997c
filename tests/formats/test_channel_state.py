"""Channel settings follow time and port, whichever track holds them."""

import numpy as np
import pytest

from humdex.formats.errors import UnusableFile
from humdex.formats.midi.file import read_midi
from humdex.formats.parts.melody_choice import melodies_of
from tests.formats.midi_bytes import BEAT, SCALE, bend, line, message, meta, midi, parameter, sysex, tune

TUNE = tune(1, 32)


def keys_of(*tracks):
    return melodies_of(midi(*tracks))[0].semitones.tolist()


def test_a_closing_fade_in_an_earlier_track_leaves_the_notes_before_it_loud():
    (part,) = read_midi(midi(message(0xB0, 7, 127) + message(0xB0, 7, 0, tick=7 * BEAT), line(SCALE))).parts
    assert part.loudness == pytest.approx([90 / 127] * 7 + [0])


def test_a_later_track_can_choose_the_instrument():
    assert read_midi(midi(line(SCALE), message(0xC0, 73))).parts[0].program == 73


@pytest.mark.parametrize(
    "up_a_tone",
    [parameter(2, 66, tick=4 * BEAT), sysex("411042124011164200f7", 4 * BEAT), sysex("43104c00000642f7", 4 * BEAT)],
    ids=["coarse tuning", "GS key shift", "XG transpose"],
)
def test_a_transposition_moves_only_what_follows_it(up_a_tone):
    assert keys_of(up_a_tone, line(SCALE)) == keys_of(line(SCALE), up_a_tone) == [*SCALE[:4], 69, 71, 73, 74]


@pytest.mark.parametrize(("kind", "first", "second"), [(0x21, b"\0", b"\1"), (0x09, b"Synth A", b"Synth B")])
def test_each_port_has_its_own_channels(kind, first, second):
    drums = meta(kind, first) + sysex("41104212401115011bf7") + parameter(2, 70) + line([36, 38] * 4)
    assert keys_of(drums, meta(kind, second) + line(SCALE)) == SCALE


def test_a_setup_track_with_no_port_sets_up_the_one_in_use():
    assert keys_of(parameter(2, 65), meta(0x21, b"\2") + line(SCALE)) == [key + 1 for key in SCALE]


def test_xg_part_mode_makes_drums_and_unmakes_them():
    setup = sysex("43104c08000702f7") + sysex("43104c08090700f7")
    assert [part.is_drums for part in read_midi(midi(setup, line(TUNE), line(SCALE, channel=9))).parts] == [True, False]


def test_a_channel_is_drums_only_from_when_it_is_made_so():
    assert keys_of(sysex("43104c08000702f7", 8 * BEAT), line(SCALE + [36, 38] * 4)) == SCALE


@pytest.mark.parametrize("program", [[], message(0xC9, 56), message(0xC9, 73)])
def test_a_tune_on_the_drum_channel_is_heard(program):
    assert keys_of(program + line(TUNE, channel=9)) == TUNE


@pytest.mark.parametrize(
    "drums",
    [
        line([36, 42, 38, 42] * 8, channel=9),
        line([50, 48, 47, 45, 43, 41] * 6, channel=9),
        line([62, 64, 62, 60, 65, 64] * 6, channel=9, length=40),
        line([82] * 20 + [54] * 20 + [61] * 20 + [63] * 20, channel=9),
    ],
    ids=["kit", "toms", "congas", "shakers"],
)
def test_drums_stay_drums(drums):
    with pytest.raises(UnusableFile, match="only drums"):
        melodies_of(midi(drums))


def wheel(semitones_at, ticks, reach=2):
    return [event for tick in range(0, ticks, 10) for event in bend(semitones_at(tick), tick, reach)]


@pytest.mark.parametrize("vibrato", [0, 0.4])
@pytest.mark.parametrize(("reach", "offsets"), [(2, [0, 2, 1, -2]), (12, [0, 7, 12, -5])])
def test_a_slur_written_as_pitch_bend_is_its_notes(reach, offsets, vibrato):
    slur = wheel(lambda tick: offsets[tick // BEAT] + vibrato * np.sin(tick / 27), 4 * BEAT, reach)
    (melody,) = melodies_of(midi(parameter(0, reach) * (reach != 2) + slur, line([60], length=4 * BEAT)))
    assert melody.semitones.tolist() == [60 + offset for offset in offsets]
    assert melody.onset_beats == pytest.approx(range(4)) and melody.duration_seconds == pytest.approx([0.5] * 4)


@pytest.mark.parametrize(
    "gesture",
    [
        lambda tick: np.sin(tick / 27),
        lambda tick: min(tick / 70 - 2, 0),
        lambda tick: -1 if tick < 110 else 0,
        lambda tick: min(0, (300 - tick) / 90),
        lambda tick: 0.3,
    ],
    ids=["wide vibrato", "scoop", "stepped scoop", "fall", "tuning"],
)
def test_an_inflection_is_not_a_note(gesture):
    assert keys_of(wheel(lambda tick: gesture(tick % BEAT), 8 * BEAT) + line(SCALE)) == SCALE


def test_resetting_the_controllers_centres_the_wheel():
    assert keys_of(bend(-2) + message(0xB0, 121, 0, tick=BEAT) + line([60, 60])) == [58, 60]


def test_controls_are_followed_up_to_the_limit_and_refused_past_it():
    def with_bends(count):
        return midi(b"\x00\xe0\x00\x40" + b"\x00\x00\x40" * count + b"\x00\x00\x00", line(SCALE))

    assert melodies_of(with_bends(150_000))[0].semitones.tolist() == [key - 2 for key in SCALE]
    with pytest.raises(UnusableFile, match="more than 2,000,000 controller"):
        read_midi(with_bends(2_000_000))
