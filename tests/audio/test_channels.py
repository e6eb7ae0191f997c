"""The tune is found in whichever channel or stream holds it."""

import io

import av
import numpy as np
import pytest

from bench.training import sound
from bench.training.singer import speak
from humdex.audio.channels import TuneChannel
from humdex.audio.decoding import PcmLayout, decode_file
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.demo.generated_hum import generate_hum
from humdex.errors.refusal import Reason, Refusal
from humdex.indexer.index import open_index
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.live.session import LiveSearch
from humdex.search.query_forms import from_file
from tests.audio.audio_files import encode

SECONDS = np.arange(8 * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ


def speech(rng):
    pitch = speak(rng, 8)
    return sound.voice(rng, np.where(pitch, pitch, 52), pitch > 0)


OTHER_SOUNDS = {
    "pop": lambda rng: np.roll(rng.normal(size=len(SECONDS)) * np.exp(-SECONDS / 0.1), SAMPLE_RATE_HZ),
    "buzz": lambda rng: SECONDS * 100 % 1 - 0.5,
    "hiss": lambda rng: rng.normal(size=len(SECONDS)),
    "beeps": lambda rng: np.sin(2 * np.pi * 1000 * SECONDS) * (SECONDS % 1 < 0.8),
    "speech": speech,
}


@pytest.fixture(scope="module")
def voice(tunes):
    samples = generate_hum(tunes["ode-to-joy"].melody, seconds=8, sample_rate_hz=SAMPLE_RATE_HZ)
    return (0.01 * np.resize(samples, len(SECONDS)) / samples.std()).astype(np.float32)


@pytest.fixture(scope="module")
def engine(demo_index):
    return Engine(open_index(demo_index), QueryLimits())


def louder(name):
    other = OTHER_SOUNDS[name](np.random.default_rng(0))
    return (0.03 * other / other.std()).astype(np.float32)


def assert_is_found(ranking):
    assert ranking.matches[0].song.path == "ode-to-joy.mid"
    assert ranking.matches[0].hit.confidence > 0.8


def in_streams(*signals):
    file = io.BytesIO()
    with av.open(file, "w", format="matroska") as output:
        streams = [output.add_stream("flac", SAMPLE_RATE_HZ, layout="mono") for _ in signals]
        for stream, signal in zip(streams, signals, strict=True):
            frame = av.AudioFrame.from_ndarray(signal[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE_HZ, 0
            output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("other", OTHER_SOUNDS)
def test_a_louder_sound_on_the_other_channel_is_passed_over(voice, other, side):
    channels = [voice, louder(other)][:: -1 if side else 1]
    heard = decode_file(encode(channels, SAMPLE_RATE_HZ), ClipLimits())
    np.testing.assert_allclose(heard, voice, atol=1e-4)


def test_a_tune_in_a_later_stream_is_found(engine, voice):
    data = in_streams(louder("hiss")[:SAMPLE_RATE_HZ], 0 * voice, voice)
    assert_is_found(engine.rank(from_file(data, QueryLimits())))


def test_the_limits_hold_for_all_streams_together(voice):
    limits = ClipLimits(clip_samples=10 * 48_000)
    assert len(decode_file(in_streams(voice), limits)) == len(voice)
    with pytest.raises(Refusal) as caught:
        decode_file(in_streams(voice, voice), limits)
    assert caught.value.reason is Reason.TOO_LARGE


@pytest.mark.parametrize("other", ["pop", "buzz"])
def test_a_live_search_follows_the_tune_s_channel(engine, voice, other):
    search = LiveSearch(engine, PcmLayout(SAMPLE_RATE_HZ, 2, "<f4"))
    for piece in np.array_split(np.column_stack([louder(other), voice]), 16):
        search.feed(piece.tobytes())
    assert_is_found(search.finish().ranking)


@pytest.mark.parametrize("gain", [1, 0.5, -1, 0])
def test_a_channel_that_adds_nothing_is_not_tracked(voice, gain, monkeypatch):
    fed, feed = [], PitchTracker.feed
    monkeypatch.setattr(PitchTracker, "feed", lambda self, piece: (fed.append(len(piece)), feed(self, piece)))
    tune = TuneChannel()
    for piece in np.array_split(np.stack([voice, gain * voice]), 5, axis=1):
        tune.feed(piece)
        tune.track()
    assert sum(fed) == len(voice)
    assert tune.track().voiced_seconds > 4
