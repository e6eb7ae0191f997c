"""The pitch tracker, on sound whose pitch is known."""

import itertools

import numpy as np
import pytest

from bench.training import band, microphone, sound
from humdex.audio.candidates import CANDIDATES
from humdex.audio.decoding import decode_file
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker, path_step_cost, viterbi_path
from humdex.client.metronome import ACCENT_PEAK, ACCENT_SECONDS, CLICK_PEAK, CLICK_SECONDS, click_sound
from humdex.demo.generated_hum import wav_bytes
from humdex.search.methods.align.contour import contour_of

STEPS = np.repeat([0, 2, 4, 7, 5, 0, 3, -1.0], 25)
SOUNDING = np.arange(len(STEPS)) % 50 < 40
STEADY = np.isin(np.arange(len(STEPS)) % 50, [*range(4, 21), *range(29, 37)])


def track_of(*pieces):
    tracker = PitchTracker()
    for piece in pieces:
        tracker.feed(np.asarray(piece, np.float32))
    return tracker.track()


def share_right(signal, semitones):
    heard = np.pad(track_of(0.1 * signal / sound.rms(signal)).semitones, (0, 5))[: len(semitones)]
    return np.mean(abs(heard - semitones)[STEADY] < 0.35)


@pytest.mark.parametrize("lowest", [40, 48, 57, 66, 76])
def test_voices_from_bass_to_soprano(lowest):
    assert share_right(sound.voice(np.random.default_rng(0), STEPS + lowest, SOUNDING), STEPS + lowest) > 0.95


@pytest.mark.parametrize("lowest", [72, 83, 94, 102])
def test_whistles_from_500_to_4500_hz(lowest):
    phase = 2 * np.pi * np.cumsum(sound.per_sample(sound.hertz(STEPS + lowest))) / SAMPLE_RATE_HZ
    assert share_right(np.sin(phase) * sound.per_sample(SOUNDING * 1.0), STEPS + lowest) > 0.95


@pytest.mark.parametrize("disturbance", [sound.noise, sound.mains, sound.clicks])
def test_a_disturbance_is_not_heard_with_the_voice_or_without_it(disturbance):
    rng = np.random.default_rng(1)
    voice = sound.voice(rng, STEPS + 52, SOUNDING)
    other = disturbance(rng, len(voice))
    assert share_right(sound.mixed(voice, other, 10), STEPS + 52) > 0.9
    assert len(contour_of(track_of(0.05 * other / sound.rms(other)))) < 25


@pytest.mark.parametrize("lowest", [43, 48, 55])
def test_a_telephone_takes_a_low_voice_s_fundamental_but_not_its_pitch(lowest):
    hz = np.linspace(0, SAMPLE_RATE_HZ / 2, 600)
    voices = (sound.voice(np.random.default_rng(seed), STEPS + lowest, SOUNDING) for seed in range(4))
    calls = (sound.filtered(voice, ((hz > 300) & (hz < 3400)) * 1.0) for voice in voices)
    assert np.mean([share_right(call, STEPS + lowest) for call in calls]) > 0.85


@pytest.mark.parametrize(
    "spoil",
    [
        microphone.coded,
        microphone.noise_suppressed,
        microphone.gain_controlled,
        lambda rng, signal: sound.reverberated(rng, signal, 0.5, 3),
        lambda rng, signal: np.clip(signal, -sound.rms(signal), sound.rms(signal)),
    ],
)
def test_a_noisy_voice_survives(spoil):
    rng = np.random.default_rng(4)
    voice = sound.voice(rng, STEPS + 55, SOUNDING)
    assert share_right(spoil(rng, sound.mixed(voice, sound.noise(rng, len(voice)), 20)), STEPS + 55) > 0.85


def test_music_is_not_followed_where_the_hum_pauses():
    rng, pause = np.random.default_rng(5), np.zeros(75, bool)
    semitones, sounding = np.resize(STEPS, 475) + 55, np.concatenate([SOUNDING, pause, SOUNDING])
    right, strays = [], []
    for _ in range(8):
        voice = sound.voice(rng, semitones, sounding)
        signal = sound.mixed(voice, band.song(rng, len(voice)), 12)
        right.append(share_right(signal, STEPS + 55))
        strays.append(np.mean(track_of(0.1 * signal / sound.rms(signal)).semitones[200:275] > 0))
    assert np.mean(right) > 0.85
    assert np.mean(strays) < 0.2


def test_how_the_audio_is_cut_makes_no_difference():
    rng = np.random.default_rng(2)
    voice = sound.voice(rng, np.tile(STEPS, 6) + 55, np.tile(SOUNDING, 6))
    signal = 0.02 * sound.mixed(voice, sound.noise(rng, len(voice)), 15) / sound.rms(voice)
    whole = track_of(signal)
    pieces = track_of(*np.split(signal, np.sort([0, 1, 5, *rng.integers(len(signal), size=60)])))
    assert whole.voiced_seconds > 15
    assert pieces.semitones == pytest.approx(whole.semitones, abs=0.01)


def test_gain_makes_no_difference():
    rng = np.random.default_rng(3)
    voice = sound.voice(rng, STEPS + 60, SOUNDING)
    signal = sound.mixed(voice, sound.noise(rng, len(voice)), 20) / sound.rms(voice)
    assert track_of(0.003 * signal).semitones == pytest.approx(track_of(0.2 * signal).semitones, abs=0.05)


def test_no_audio_is_an_empty_track():
    assert len(track_of().semitones) == len(track_of(np.zeros(10)).semitones) == 0


@pytest.mark.parametrize("rate_hz", [8_000, 16_000, 22_050, 44_100, 48_000])
@pytest.mark.parametrize(("seconds", "peak"), [(CLICK_SECONDS, CLICK_PEAK), (ACCENT_SECONDS, ACCENT_PEAK)])
def test_the_metronome_has_no_pitch_in_a_silent_room(rate_hz, seconds, peak):
    click = click_sound(rate_hz, seconds, peak)
    clicks = np.tile(np.pad(click, (0, rate_hz // 4 - len(click))), 12)
    assert track_of(decode_file(wav_bytes(clicks, rate_hz), ClipLimits())).voiced_seconds == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_pitch_path_is_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    pitches, log_odds = (
        rng.uniform(50, 65, (4, CANDIDATES)).astype(np.float32),
        rng.normal(0, 4, (4, CANDIDATES)).astype(np.float32),
    )
    choices = [[*zip(p, odds, strict=True), (np.float32(0), 0)] for p, odds in zip(pitches, log_odds, strict=True)]

    def worth(path):
        return sum(odds for _, odds in path) - sum(path_step_cost(a[0], b[0]) for a, b in itertools.pairwise(path))

    assert viterbi_path(pitches, log_odds).tolist() == [p for p, _ in max(itertools.product(*choices), key=worth)]
