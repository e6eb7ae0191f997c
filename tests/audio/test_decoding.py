import gc
import io
import socket
import struct
import wave
from contextlib import suppress
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humdex.audio.decoding import PcmDecoder, PcmLayout, decode_file, decode_pcm
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.demo.generated_hum import wav_bytes
from humdex.errors.cancellation import CallerGone
from humdex.errors.refusal import Reason, Refusal
from tests.audio.audio_files import FORMATS, encode, tone

LIMITS = ClipLimits()


def assert_is_the_tone(samples, seconds):
    assert samples.dtype == np.float32
    assert len(samples) / SAMPLE_RATE_HZ == pytest.approx(seconds, abs=0.1)
    assert np.abs(np.fft.rfft(samples)).argmax() * SAMPLE_RATE_HZ / len(samples) == pytest.approx(440, abs=2)
    assert samples.std() == pytest.approx(0.3 / 2**0.5, rel=0.1)


def refusal_of(data, limits=LIMITS):
    with pytest.raises(Refusal) as caught:
        decode_file(data, limits)
    return caught.value.reason


def plain_wav(samples, rate, channels=1):
    file = io.BytesIO()
    with wave.open(file, "wb") as output:
        output.setparams((channels, 2, rate, 0, "NONE", ""))
        output.writeframes((samples * 32767).astype("<i2").tobytes())
    return file.getvalue()


@pytest.mark.parametrize("name", FORMATS)
def test_every_container_gives_the_same_tone(name):
    assert_is_the_tone(decode_file(encode([tone(1, 16000)] * 2, 16000, *FORMATS[name]), LIMITS), 1)


@pytest.mark.parametrize("channels", [1, 2, 3, 6, 8, 11, 32])
def test_a_voice_in_any_one_channel_is_found(channels):
    signals = np.zeros((16000, channels), np.float32)
    signals[:, channels // 2] = tone(1, 16000)
    assert_is_the_tone(decode_file(plain_wav(signals, 16000, channels), LIMITS), 1)
    layout = PcmLayout(16000, channels, "<f4")
    assert_is_the_tone(decode_pcm(signals.tobytes(), layout, LIMITS)[channels // 2], 1)


def test_channels_in_opposite_phase_do_not_cancel():
    assert_is_the_tone(decode_file(encode([tone(1, 44100), -tone(1, 44100)], 44100), LIMITS), 1)


@pytest.mark.parametrize("name", ["wav-24-bit", "flac", "mp3", "webm"])
def test_a_file_cut_short_gives_what_it_holds(name):
    data = encode([tone(4, 16000)], 16000, *FORMATS[name])
    assert 2 < len(decode_file(data[: len(data) * 3 // 4], LIMITS)) / SAMPLE_RATE_HZ < 3.2


@pytest.mark.parametrize("claimed_bytes", [0, 0xFFFFFFFF])
def test_a_wav_written_to_a_pipe_has_no_true_length(claimed_bytes):
    data, size = plain_wav(tone(1, 8000), 8000), struct.pack("<I", claimed_bytes)
    assert_is_the_tone(decode_file(data[:4] + size + data[8:40] + size + data[44:], LIMITS), 1)


@pytest.mark.parametrize("claimed_bytes", [2, 4001, 16000])
def test_a_wav_whose_header_understates_its_length_is_read_whole(claimed_bytes):
    data = plain_wav(tone(3, 8000), 8000)
    header = data[:4] + struct.pack("<I", 36 + claimed_bytes) + data[8:40] + struct.pack("<I", claimed_bytes)
    assert_is_the_tone(decode_file(header + data[44:], LIMITS), 3)


@pytest.mark.parametrize(
    "tag", [b"LIST" + struct.pack("<I", 9000), b"id3 " + struct.pack("<I", 9000), b"ID3\4\0\0\0\0"]
)
def test_tags_after_a_wav_s_audio_are_not_heard(tag):
    assert len(decode_file(plain_wav(tone(1, 8000), 8000) + tag + b"cover art" * 1000, LIMITS)) == SAMPLE_RATE_HZ


def test_many_channels_at_a_low_rate_count_as_at_a_usual_one():
    data = plain_wav(np.zeros((4000, 32)), 4000, channels=32)
    assert refusal_of(data, ClipLimits(clip_samples=32 * 40_000)) is Reason.TOO_LARGE


def test_joined_files_may_change_rate_and_channels():
    first = encode([tone(1, 16000)], 16000, "adts", "aac", 44100)
    second = encode([tone(1, 16000)] * 2, 16000, "adts", "aac", 48000)
    assert_is_the_tone(decode_file(first + second, LIMITS), 2.05)


def video(with_sound):
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as output:
        pictures = output.add_stream("mpeg4", 10, width=64, height=64)
        sound = output.add_stream("aac", 16000, layout="mono") if with_sound else None
        output.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8))) + pictures.encode(None))
        if sound:
            frame = av.AudioFrame.from_ndarray(tone(2, 16000)[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = 16000, 0
            output.mux(sound.encode(frame) + sound.encode(None))
    return file.getvalue()


def test_pictures_are_never_decoded():
    data = video(with_sound=True)
    av.logging.set_level(av.logging.ERROR)
    try:
        with av.logging.Capture() as log:
            decode_file(data, LIMITS)
    finally:
        av.logging.set_level(None)
    assert any("max pixel count" in message for *_, message in log)


def test_a_phone_video_gives_its_sound():
    assert_is_the_tone(decode_file(video(with_sound=True), LIMITS), 2)
    assert refusal_of(video(with_sound=False)) is Reason.UNDECODABLE


@pytest.mark.parametrize(
    "data", [b"", b"hello", b"RIFF\0\0\0\0WAVE", bytes(5000), plain_wav(np.zeros(0), 8000)], ids=len
)
def test_what_is_not_audio_is_undecodable(data):
    assert refusal_of(data) is Reason.UNDECODABLE


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_samples_that_are_not_numbers_are_named(value):
    samples = tone(1, 16000)
    samples[5000] = value
    assert refusal_of(encode([samples], 16000, "wav", "pcm_f32le")) is Reason.NOT_FINITE


def test_a_small_file_of_long_audio_is_refused_without_decoding_all_of_it():
    data = encode([np.zeros(8000 * 1200, np.float32)], 8000, "flac", "flac")
    packets = []
    with pytest.raises(Refusal, match="longer than 300 seconds"):
        decode_file(data, LIMITS, lambda: packets.append(1))
    with av.open(io.BytesIO(data)) as file:
        assert len(packets) < 0.3 * len(list(file.demux()))


def test_the_largest_promised_clip_fits():
    data = plain_wav(np.zeros((48000 * 300, 2), np.int16), 48000, channels=2)
    assert len(decode_file(data, LIMITS)) == 300 * SAMPLE_RATE_HZ


def test_bytes_and_samples_are_limited():
    data = plain_wav(tone(1, 8000), 8000)
    assert refusal_of(data, ClipLimits(clip_bytes=len(data) - 1)) is Reason.TOO_LARGE
    assert refusal_of(data, ClipLimits(clip_samples=7999)) is Reason.TOO_LARGE


def test_a_cancelled_decode_stops():
    def cancelled():
        raise CallerGone

    with pytest.raises(CallerGone):
        decode_file(plain_wav(tone(1, 8000), 8000), LIMITS, cancelled)


def test_files_and_addresses_named_in_a_playlist_are_not_opened(tmp_path, monkeypatch):
    (tmp_path / "other.wav").write_bytes(plain_wav(tone(1, 8000), 8000))
    monkeypatch.chdir(tmp_path)
    concatenation = b"ffconcat version 1.0\nfile other.wav\n"
    with av.open(io.BytesIO(concatenation)) as unguarded:
        assert next(unguarded.decode(audio=0)).samples
    assert refusal_of(concatenation) is Reason.UNDECODABLE

    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/a.wav"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        assert refusal_of(playlist.encode()) is Reason.UNDECODABLE
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("name", FORMATS)
def test_damaged_files_decode_or_are_refused(name):
    data = np.frombuffer(encode([tone(0.3, 16000)] * 2, 16000, *FORMATS[name]), np.uint8)
    random = np.random.default_rng(0)
    for _ in range(60):
        damaged = data[: random.integers(len(data) // 2, 2 * len(data))].copy()
        places = random.integers(0, min(random.choice([64, 600, len(data)]), len(damaged)), random.integers(1, 6))
        damaged[places] = random.integers(0, 256, len(places))
        with suppress(Refusal):
            assert np.isfinite(decode_file(damaged.tobytes(), LIMITS)).all()


@settings(max_examples=25)
@given(st.lists(st.integers(0, 44100), max_size=8), st.sampled_from([8000, SAMPLE_RATE_HZ, 44100]))
def test_how_pcm_is_cut_makes_no_difference(cuts, rate):
    data = (np.repeat(tone(0.25, rate), 2) * 32767).astype("<i2").tobytes()
    layout = PcmLayout(sample_rate_hz=rate, channels=2)
    decoder, edges = PcmDecoder(layout, LIMITS), [0, *sorted(cuts), None]
    pieces = [decoder.convert(batch) for a, b in pairwise(edges) for batch in decoder.unpack(data[a:b])]
    whole = decode_pcm(data, layout, LIMITS)
    np.testing.assert_allclose(np.concatenate([*pieces, decoder.flush()], axis=1), whole, atol=1e-6)


def test_a_tag_that_is_not_utf_8_does_no_harm():
    title = b"INFOINAM" + struct.pack("<I", 6) + "Zoë é\0".encode("latin-1")
    plain = plain_wav(tone(2, 8000), 8000)
    body = plain[8:36] + b"LIST" + struct.pack("<I", len(title)) + title + plain[36:]
    assert_is_the_tone(decode_file(b"RIFF" + struct.pack("<I", len(body)) + body, LIMITS), 2)


def test_decoding_leaves_no_filter_graph_for_the_garbage_collector():
    clip = wav_bytes(np.zeros(8000, np.float32), 8000)
    gc.collect()
    gc.disable()
    try:
        graphs = sum(type(each) is av.filter.Graph for each in gc.get_objects())
        decode_file(clip, ClipLimits())
        assert sum(type(each) is av.filter.Graph for each in gc.get_objects()) == graphs
    finally:
        gc.enable()
