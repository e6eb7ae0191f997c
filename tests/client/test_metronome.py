import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humdex.client.metronome import (
    ACCENT_PEAK,
    ACCENT_SECONDS,
    CLICK_PEAK,
    CLICK_SECONDS,
    Beats,
    Metronome,
    click_sound,
)
from humdex.client.playback import render
from humdex.v1.search_pb2 import Note

RATE_HZ = 44_100


def test_the_count_in_is_one_bar():
    beats = Beats.counting_in_from(0.25, tempo_bpm=120)
    assert beats.first_beat_seconds == 2.25
    assert [beats.beat_at(seconds) for seconds in (0.2, 0.3, 2.2, 2.3, 2.8)] == [-5, -4, -1, 0, 1]


@settings(max_examples=20)
@given(tempo_bpm=st.floats(30, 300), sizes=st.lists(st.integers(100, 20_000), min_size=1, max_size=5))
def test_the_size_of_the_blocks_does_not_change_the_sound(tempo_bpm, sizes):
    beats = Beats.counting_in_from(0.1, tempo_bpm)
    metronome, blocks, frame = Metronome(beats, RATE_HZ), [], 0
    while frame < 3 * RATE_HZ:
        blocks.append(metronome.next_block(sizes[len(blocks) % len(sizes)], frame))
        frame += len(blocks[-1])
    np.testing.assert_array_equal(np.concatenate(blocks), Metronome(beats, RATE_HZ).next_block(frame, 0))


def test_clicks_stay_on_the_beat_for_minutes_and_each_bar_starts_with_an_accent():
    beats = Beats.counting_in_from(0.1, tempo_bpm=97)
    sound = Metronome(beats, RATE_HZ).next_block(200 * RATE_HZ, 0)
    sounding = np.flatnonzero(sound)
    starts = sounding[np.diff(sounding, prepend=-RATE_HZ) > RATE_HZ / 10]
    np.testing.assert_allclose(starts / RATE_HZ, 0.1 + np.arange(324) * 60 / 97, atol=1e-4)
    peaks = np.maximum.reduceat(np.abs(sound), starts)
    assert list(np.flatnonzero(peaks > peaks.mean())) == list(range(0, 324, 4))


@pytest.mark.parametrize("rate_hz", [22_050, 44_100, 48_000, 96_000])
def test_a_click_has_little_where_people_hum_or_whistle(rate_hz):
    power = np.abs(np.fft.rfft(click_sound(rate_hz, ACCENT_SECONDS, ACCENT_PEAK), n=rate_hz)) ** 2
    assert power[:4_600].sum() < 0.05 * power.sum()


@pytest.mark.parametrize("rate_hz", [8_000, 16_000, 44_100, 48_000])
@pytest.mark.parametrize(("seconds", "peak"), [(CLICK_SECONDS, CLICK_PEAK), (ACCENT_SECONDS, ACCENT_PEAK)])
def test_a_click_is_heard_through_a_headset_that_plays_only_a_telephone_s_band(rate_hz, seconds, peak):
    spectrum = np.fft.rfft(click_sound(rate_hz, seconds, peak) / 32768, n=rate_hz)
    spectrum[3_400:] = 0
    assert np.abs(np.fft.irfft(spectrum)).max() > peak / 10


def test_a_passage_sounds_its_own_notes_at_their_pitch():
    notes = [Note(semitones=pitch, onset_seconds=n, duration_seconds=1) for n, pitch in enumerate([60, 69, 57, 72])]
    seconds = render(notes, 1, 3, RATE_HZ).reshape(2, RATE_HZ)
    assert list(np.abs(np.fft.rfft(seconds)).argmax(axis=1)) == [440, 220]
