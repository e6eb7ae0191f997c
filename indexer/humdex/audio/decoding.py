"""Audio files and raw PCM to the mono samples that the pitch tracker takes."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal

import av
import numpy as np

from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.errors.cancellation import Checkpoint, carry_on
from humdex.errors.refusal import Reason, Refusal, check_count, check_range
from humdex.music.arrays import Floats

# Playlists and similar formats name other files and addresses, which FFmpeg would open. So only containers that hold
# their own audio are allowed, and no protocol at all.
_CONTAINER_OPTIONS = {
    "format_whitelist": "wav,w64,flac,mp3,ogg,mov,matroska,aac,aiff,caf,au,amr,asf",
    "protocol_whitelist": "none",
    "max_probe_packets": "1",  # FFmpeg would spend most of a WAV's decoding time asking whether it hides another codec
}
# FFmpeg decodes a picture of each stream while it opens a file, and a small cover image can unpack to gigabytes.
_CODEC_OPTIONS = {"max_pixels": "1"}
_FRAMES_PER_BATCH = 64
_PCM_BYTES_PER_BATCH = 2**20
_LOUDEST_SAMPLE = 2.0**32  # some tools write floats on the scale of integers
# PyAV 18, the last for Python 3.11, fails on a tag that is not UTF-8 unless told not to. PyAV 19 has no such option.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


class _Converter:
    """Turns one clip's frames into mono at the tracker's rate, and holds the clip to the limits."""

    def __init__(self, limits: ClipLimits) -> None:
        self.seconds = 0.0
        self._limits = limits
        self._samples = 0
        self._source: tuple[str, int, int] | None = None
        self._resampler = av.AudioResampler()
        self._channel_energy = np.zeros(1)

    def convert(self, frames: Iterable[av.AudioFrame]) -> Floats:
        done: list[Floats] = []
        resampled: list[av.AudioFrame] = []
        for frame in frames:
            channels = frame.layout.nb_channels
            if (source := (frame.format.name, channels, frame.sample_rate)) != self._source:  # joined files change
                _check_layout(frame.sample_rate, channels, self._limits)
                done += self._loudest_channel(resampled), self.flush()
                self._source, self._channel_energy, resampled = source, np.zeros(channels), []
                self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE_HZ)
            self.seconds += frame.samples / frame.sample_rate
            self._samples += frame.samples * channels
            self._limits.check_clip_seconds(round(self.seconds, 6))
            check_count(self._samples, self._limits.clip_samples, "audio samples")
            frame.pts = None
            resampled += self._resampler.resample(frame)
        return np.concatenate([*done, self._loudest_channel(resampled)])

    def flush(self) -> Floats:
        return self._loudest_channel(self._resampler.resample(None) if self._source else [])

    def _loudest_channel(self, frames: list[av.AudioFrame]) -> Floats:
        """An average would cancel the voice wherever two channels are out of phase."""
        if not frames:
            return np.zeros(0, np.float32)
        channels = len(self._channel_energy)
        planes: list[tuple[Any, int]] = [(frame.planes[0], frame.samples * channels) for frame in frames]
        samples = np.concatenate([np.frombuffer(plane, np.float32, count) for plane, count in planes])
        _check_samples(samples)
        if channels == 1:
            return samples
        by_channel = np.ascontiguousarray(samples.reshape(-1, channels).T)
        self._channel_energy += by_channel.var(axis=1) * by_channel.shape[1]
        loudest: Floats = by_channel[self._channel_energy.argmax()].copy()
        return loudest


def _check_layout(sample_rate_hz: int, channels: int, limits: ClipLimits) -> None:
    check_range("sample_rate_hz", sample_rate_hz, limits.lowest_rate_hz, limits.highest_rate_hz)
    check_range("channels", channels, 1, limits.channels)


def _check_samples(samples: Floats) -> None:
    if not (samples.max() <= _LOUDEST_SAMPLE and samples.min() >= -_LOUDEST_SAMPLE):  # also true of NaN
        raise Refusal(Reason.NOT_FINITE, "the audio holds NaN, infinite or huge samples: check its sample format")


def decode_file(data: bytes, limits: ClipLimits, checkpoint: Checkpoint = carry_on) -> Floats:
    """The first audio stream of a file. Of a damaged or unfinished file, it gives the parts that can be read."""
    limits.check_clip_bytes(len(data))
    if not data:
        raise Refusal(Reason.UNDECODABLE, "the audio file is empty")
    converter = _Converter(limits)
    pieces = []
    try:
        with av.open(
            io.BytesIO(data),
            "r",
            options=_CODEC_OPTIONS,
            container_options=_CONTAINER_OPTIONS,
            **_LENIENT_TAGS,
        ) as file:
            if not file.streams.audio:
                raise Refusal(Reason.UNDECODABLE, "the file holds no audio track")
            frames = _readable_frames(file, checkpoint)
            for first in frames:
                pieces.append(converter.convert(chain([first], islice(frames, _FRAMES_PER_BATCH))))
            pieces.append(converter.flush())
    except (av.FFmpegError, ValueError, OverflowError) as error:
        raise Refusal(
            Reason.UNDECODABLE, "the file cannot be decoded as audio: send wav, flac, mp3, ogg, opus, m4a or webm"
        ) from error
    if not converter.seconds:
        raise Refusal(Reason.UNDECODABLE, "the file holds no audio that can be decoded")
    return np.concatenate(pieces)


def _readable_frames(file: av.container.InputContainer, checkpoint: Checkpoint) -> Iterator[av.AudioFrame]:
    stream = file.streams.audio[0]
    if stream.codec_context is None:
        return
    stream.codec_context.thread_count = 1
    with suppress(av.FFmpegError, IndexError):
        for packet in file.demux(stream):
            checkpoint()
            with suppress(av.FFmpegError):
                yield from stream.decode(packet)


@dataclass(frozen=True)
class PcmLayout:
    """How raw audio is written. Channels are interleaved."""

    sample_rate_hz: int
    channels: int = 1
    sample_type: Literal["<i2", "<f4"] = "<i2"


class PcmDecoder:
    """Raw audio that arrives in pieces, which may end in the middle of a sample."""

    def __init__(self, layout: PcmLayout, limits: ClipLimits) -> None:
        self.sample_rate_hz = layout.sample_rate_hz
        self._channels = layout.channels
        _check_layout(self.sample_rate_hz, self._channels, limits)
        self._sample_type = np.dtype(layout.sample_type)
        self._moment_bytes = self._sample_type.itemsize * self._channels
        self._limits = limits
        self._converter = _Converter(limits)
        self._bytes = 0
        self._unfinished = b""

    def seconds_with(self, more_bytes: int) -> float:
        """The length of the audio so far and so many bytes more."""
        return (self._bytes + more_bytes) // self._moment_bytes / self.sample_rate_hz

    def unpack(self, data: bytes) -> Iterator[Floats]:
        """The samples as they were recorded, with full scale at 1, in batches of shape (moments, channels)."""
        self._bytes += len(data)
        self._limits.check_clip_bytes(self._bytes)
        self._limits.check_clip_seconds(self.seconds_with(0))
        for start in range(0, len(data), _PCM_BYTES_PER_BATCH):
            batch = self._unfinished + data[start : start + _PCM_BYTES_PER_BATCH]
            count = len(batch) // self._moment_bytes * self._channels
            self._unfinished = batch[count * self._sample_type.itemsize :]
            if count:
                samples = np.frombuffer(batch, self._sample_type, count).astype(np.float32)
                if self._sample_type.kind == "i":
                    samples /= 2**15
                _check_samples(samples)
                yield samples.reshape(-1, self._channels)

    def convert(self, recorded: Floats) -> Floats:
        """What `unpack` gave, as mono at the tracker's rate. The last few samples wait for the next call."""
        frame = av.AudioFrame.from_ndarray(recorded.reshape(1, -1), format="flt", layout=f"{self._channels} channels")
        frame.sample_rate = self.sample_rate_hz
        return self._converter.convert([frame])

    def flush(self) -> Floats:
        return self._converter.flush()


def decode_pcm(data: bytes, layout: PcmLayout, limits: ClipLimits) -> Floats:
    decoder = PcmDecoder(layout, limits)
    return np.concatenate([*map(decoder.convert, decoder.unpack(data)), decoder.flush()])
