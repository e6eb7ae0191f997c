"""However a tune is written, the melody is the one that a listener hears."""

import numpy as np
import pytest

from bench.collection.rewriting import WRITERS, midi_of, notes_of
from humdex.formats.midi.file import read_midi
from humdex.formats.parts.melody_choice import choose, melodies_of
from tests.formats.midi_bytes import BEAT, SCALE, line, message, midi, tempo, tune

TUNE = tune(1, 48)
UNREPEATED = [key for key, last in zip(TUNE, [0, *TUNE], strict=False) if key != last]
BASS = message(0xC1, 33) + line([36, 43, 41, 43] * 6, channel=1, step=2 * BEAT)


def keys_of(*tracks):
    return melodies_of(midi(*tracks))[0].semitones.tolist()


@pytest.mark.parametrize("kind", WRITERS)
def test_every_way_of_writing_gives_nearly_every_note_and_little_else(kind):
    agreement = []
    for seed in range(8):
        keys = [key for key, last in zip(tune(seed), [0, *tune(seed)], strict=False) if key != last]
        notes = notes_of(melodies_of(midi(line(keys)))[0])
        heard = melodies_of(midi_of(WRITERS[kind](notes, np.random.default_rng(seed))))[0]
        written_keys, onsets = np.array([(note.key, note.onset) for note in notes]).T
        same = np.abs(heard.onset_seconds[:, None] - onsets) < 0.12
        same &= (heard.semitones[:, None] - written_keys) % 12 == 0
        # A guitar plays in another key.
        same |= (np.abs(heard.onset_seconds[:, None] - onsets) < 0.01) & (heard.semitones[:, None] == written_keys - 9)
        agreement.append(same.any(axis=0).sum() / max(len(heard), len(notes)))
    assert np.mean(agreement) > 0.9


def test_tremolo_is_one_note_for_each_pitch():
    (melody, *_) = melodies_of(midi(line(np.repeat(SCALE, 8).tolist(), step=BEAT // 8)))
    assert melody.semitones.tolist() == SCALE and melody.duration_beats == pytest.approx([1] * 8)


def test_an_accent_starts_a_repeated_note_within_a_tremolo():
    strokes = [line([60], start=n * 60, length=55, velocity=70 if n % 8 else 100) for n in range(24)]
    assert keys_of([event for stroke in strokes for event in stroke]) == [60] * 3


def test_unaccented_tremolo_is_also_indexed_as_repeated_notes():
    keys = [60, 60, 67, 67, 69, 69, 67, 65, 65, 64]
    merged, restruck = melodies_of(midi(line(np.repeat(keys, 8).tolist(), step=BEAT // 8)))
    assert merged.semitones.tolist() == [60, 67, 69, 67, 65, 64] and restruck.semitones.tolist() == keys


@pytest.mark.parametrize("keys", [[60] * 8 + [62] * 8, [60, 62] * 8])
def test_sixteenths_that_can_be_sung_stay(keys):
    assert keys_of(tempo(144) + line(keys, step=BEAT // 4)) == keys


@pytest.mark.parametrize("pair", [[64, 65], [65, 64]])
def test_a_trill_is_its_lower_note(pair):
    assert keys_of(line([60]) + line(pair * 8, start=BEAT, step=60) + line([65, 67], start=3 * BEAT)) == [
        60,
        64,
        65,
        67,
    ]


def test_a_quick_run_is_no_ornament():
    assert keys_of(line(SCALE * 2, step=60)) == SCALE * 2


def test_the_pedal_holds_a_tune_over_the_left_hand():
    left_hand = line([41, 48, 53, 48] * 48, step=BEAT // 4, velocity=55)
    (melody,) = melodies_of(midi(message(0xB0, 64, 127) + line(TUNE, length=100) + left_hand))
    assert melody.semitones.tolist() == TUNE and melody.duration_beats[:-1] == pytest.approx([1] * 47)


def test_a_rolled_chord_is_its_top_note():
    under = line([key - 9 for key in TUNE]) + line([key - 5 for key in TUNE], start=60, length=400)
    assert keys_of(under + line(TUNE, start=120, length=350)) == TUNE


@pytest.mark.parametrize("velocity", [30, 90])
def test_overtones_are_not_the_tune(velocity):
    overtones = [key + (12, 19)[place % 2] if place % 5 == 2 else None for place, key in enumerate(TUNE)]
    assert keys_of(line(TUNE) + line(overtones, start=10, length=300, velocity=velocity)) == TUNE


def test_an_octave_added_below_is_not_taken_for_a_fundamental():
    assert keys_of(line([(key - 12, key) if place % 4 == 0 else key for place, key in enumerate(TUNE)])) == TUNE


@pytest.mark.parametrize("markers", [[105, 106], [91, 91], [12, 13]])
def test_marker_notes_are_not_the_tune(markers):
    assert keys_of(line(TUNE, start=30) + line(markers * 3, step=8 * BEAT)) == TUNE


def test_a_guitar_with_a_channel_for_each_string_is_one_part_chords_and_all():
    strings = [message(0xC0 | channel, 25) for channel in range(4)]
    notes = [line([key], channel=(key - 65) // 6, start=place * BEAT) for place, key in enumerate(TUNE)]
    thumb = line([45, 52] * 12, channel=3, step=2 * BEAT, velocity=60)
    assert keys_of([event for events in (*strings, *notes, thumb) for event in events]) == TUNE


def passed_around(turn, programs, octaves=(0, 0, 0)):
    return [
        message(0xC2 + player, program)
        + line(
            [key + octaves[player] if n // turn % len(programs) == player else None for n, key in enumerate(TUNE)],
            channel=2 + player,
        )
        for player, program in enumerate(programs)
    ]


def test_a_channel_for_each_note_is_one_part_whose_members_can_still_be_named():
    file = read_midi(midi(*passed_around(1, [0, 0, 0]), BASS))
    best, *others = choose(file)
    assert (best.part.label, best.melody.semitones.tolist()) == ("0:2&1:3&2:4", TUNE)
    assert [each.part.label for each in others if each.reason == "joined with others"] == ["0:2", "1:3", "2:4"]
    assert choose(file, best.part.label)[0].melody.semitones.tolist() == TUNE
    assert choose(file, "1:3")[0].melody.semitones.tolist() == TUNE[1::3]


@pytest.mark.parametrize("octaves", [(0, 0), (0, 12)])
def test_a_tune_passed_between_instruments_is_one_line_in_one_octave(octaves):
    assert keys_of(*passed_around(6, [71, 73], octaves), BASS) == TUNE


def test_an_echo_is_not_woven_into_its_tune():
    echo = line(UNREPEATED, channel=2, start=BEAT // 2, length=100, velocity=50)
    assert keys_of(line(UNREPEATED, length=100) + echo) == UNREPEATED
