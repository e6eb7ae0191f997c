import numpy as np
import pytest

from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.whistle.heard_notes import peak_pitch, split_into_notes

RATE_HZ = 12_000


@pytest.mark.parametrize("hz", [550, 1000, 1234.5, 4400])
def test_the_strongest_peak_is_the_pitch(hz):
    phase = 2 * np.pi * np.arange(RATE_HZ) / RATE_HZ
    track = peak_pitch((np.sin(hz * phase) + 0.5 * np.sin(200 * phase)).astype(np.float32), RATE_HZ)
    assert track.semitones[3:-3] == pytest.approx(69 + 12 * np.log2(hz / 440), abs=0.05)


@pytest.mark.parametrize("level", [0, 0.3])
def test_silence_and_noise_have_no_notes(level):
    samples = np.random.default_rng(0).normal(0, level, 3 * RATE_HZ).astype(np.float32)
    assert len(split_into_notes(peak_pitch(samples, RATE_HZ), "median")) == 0


@pytest.mark.parametrize("frames_per_second", [31.25, 50, 100])
def test_notes_end_at_silences_and_abrupt_changes_but_not_in_vibrato(frames_per_second):
    seconds = np.arange(0, 2.5, 1 / frames_per_second)
    pitch = np.array([60, 0, 60, 61, 67])[(seconds / 0.5).astype(int)]
    pitch = (pitch > 0) * (pitch + 0.1 * np.sin(2 * np.pi * 5 * seconds))
    notes = split_into_notes(PitchTrack(pitch.astype(np.float32), frames_per_second), "median")
    assert notes.semitones == pytest.approx([60, 60, 61, 67], abs=0.1)
    assert notes.onset_seconds == pytest.approx([0, 1, 1.5, 2], abs=0.04)
    assert notes.duration_seconds == pytest.approx([0.5] * 4, abs=0.04)


@pytest.mark.parametrize(("frequency", "expected"), [("first", 59.5), ("mean", 59.9), ("median", 60)])
def test_a_note_takes_its_first_mean_or_median_pitch(frequency, expected):
    track = PitchTrack(np.array([0, 59.5, 59.5, *[60] * 8], np.float32), 50)
    assert split_into_notes(track, frequency).semitones == pytest.approx([expected])
