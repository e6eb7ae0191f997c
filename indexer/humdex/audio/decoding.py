"""Audio files and raw PCM to samples at the pitch tracker's rate."""

import gc
import io
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Literal, cast

import av
import av.filter
import numpy as np

from humdex.audio.channels import TuneChannel
from humdex.audio.limits import ClipLimits
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.audio.wav_length import understates_its_length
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
_LEAST_COUNTED_RATE_HZ = 48_000  # a channel is as much work to track at a low rate as at a usual one
_LOUDEST_SAMPLE = 2.0**32  # some tools write floats on the scale of integers
# PyAV 18, the last for Python 3.11, fails on a tag that is not UTF-8 unless told not to. PyAV 19 has no such option.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}


class _FileForFFmpeg:
    """A damaged header can point anywhere. FFmpeg expects -1 for that, and PyAV would print an exception."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.read, self.tell = file, file.read, file.tell
        self.name = str(getattr(file, "name", ""))  # its extension helps to tell the format

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1


def open_container(file: IO[bytes], *, ignore_wav_length: bool) -> av.container.InputContainer:
    """Opens an audio file that may be anything at all."""
    options = _CONTAINER_OPTIONS | ({"ignore_length": "1"} if ignore_wav_length else {})
    container = av.open(_FileForFFmpeg(file), "r", options=_CODEC_OPTIONS, container_options=options, **_LENIENT_TAGS)
    return cast(av.container.InputContainer, container)


class Converter:
    """Turns one stream's frames into (channels, samples) at one rate, and holds the stream to the limits."""

    def __init__(self, limits: ClipLimits, rate_hz: int = SAMPLE_RATE_HZ) -> None:
        self.seconds = 0.0
        self.counted_samples = 0.0
        self.channels = 0  # the most that it has had
        self._limits, self._rate_hz = limits, rate_hz
        self._source: tuple[str, int, int] | None = None
        self._resampler = av.AudioResampler()
        self._resampled: list[av.AudioFrame] = []
        self._done: list[Floats] = []

    def add(self, frame: av.AudioFrame) -> None:
        channels = frame.layout.nb_channels
        if (source := (frame.format.name, channels, frame.sample_rate)) != self._source:  # joined files change
            _check_layout(frame.sample_rate, channels, self._limits)
            self.flush()
            self._source, self.channels = source, max(self.channels, channels)
            self._resampler = av.AudioResampler("flt", rate=self._rate_hz, threads=1)
        seconds = frame.samples / frame.sample_rate
        self.seconds += seconds
        self.counted_samples += max(frame.samples * channels, seconds * self.channels * _LEAST_COUNTED_RATE_HZ)
        self._limits.check_clip_seconds(round(self.seconds, 6))
        check_count(round(self.counted_samples), self._limits.clip_samples, "audio samples")
        frame.pts = None
        self._resampled += self._resampler.resample(frame)
        if len(self._resampled) >= _FRAMES_PER_BATCH:
            self._gather()

    def flush(self) -> None:
        if self._source:
            self._resampled += self._resampler.resample(None)
            self._gather()
            _untie(self._resampler)
            self._source = None

    def take(self) -> Floats:
        """What has been converted since the last call. A part with fewer channels than another repeats its own."""
        self._gather()
        done, self._done = self._done or [np.zeros((1, 0), np.float32)], []
        return np.concatenate([part[np.arange(self.channels or 1) % len(part)] for part in done], axis=1)

    def _gather(self) -> None:
        if frames := self._resampled:
            channels, self._resampled = frames[0].layout.nb_channels, []
            planes: list[tuple[Any, int]] = [(frame.planes[0], frame.samples * channels) for frame in frames]
            samples = np.concatenate([np.frombuffer(plane, np.float32, count) for plane, count in planes])
            _check_samples(samples)
            self._done.append(samples.reshape(-1, channels).T)


def _untie(resampler: av.AudioResampler) -> None:
    """Its filter graph refers to itself, so dozens, with 40 MB of buffers, would wait for the garbage collector."""
    for graph in (each for each in gc.get_referents(resampler) if isinstance(each, av.filter.Graph)):
        for filters in (each for each in gc.get_referents(graph) if isinstance(each, dict | list)):
            filters.clear()


def _check_layout(sample_rate_hz: int, channels: int, limits: ClipLimits) -> None:
    check_range("sample_rate_hz", sample_rate_hz, limits.lowest_rate_hz, limits.highest_rate_hz)
    check_range("channels", channels, 1, limits.channels)


def _check_samples(samples: Floats) -> None:
    if not (samples.max() <= _LOUDEST_SAMPLE and samples.min() >= -_LOUDEST_SAMPLE):  # also true of NaN
        raise Refusal(Reason.NOT_FINITE, "the audio holds NaN, infinite or huge samples: check its sample format")


def decode_file(data: bytes, limits: ClipLimits, checkpoint: Checkpoint = carry_on) -> Floats:
    """The one channel of a file that holds the tune."""
    tune = TuneChannel()
    tune.feed(decode_channels(data, limits, checkpoint))
    return tune.samples()


def decode_channels(data: bytes, limits: ClipLimits, checkpoint: Checkpoint = carry_on) -> Floats:
    """(channels, samples), of all of a file's audio streams. Of a damaged file, it gives the parts that can be read."""
    limits.check_clip_bytes(len(data))
    if not data:
        raise Refusal(Reason.UNDECODABLE, "the audio file is empty")
    try:
        with open_container(io.BytesIO(data), ignore_wav_length=understates_its_length(data)) as file:
            if not file.streams.audio:
                raise Refusal(Reason.UNDECODABLE, "the file holds no audio track")
            streams = _converted_streams(file, limits, checkpoint)
    except (av.FFmpegError, ValueError, OverflowError) as error:
        raise Refusal(
            Reason.UNDECODABLE, "the file cannot be decoded as audio: send wav, flac, mp3, ogg, opus, m4a or webm"
        ) from error
    if not (longest := max((stream.shape[1] for stream in streams), default=0)):
        raise Refusal(Reason.UNDECODABLE, "the file holds no audio that can be decoded")
    if len(streams) == 1:
        return streams[0]
    return np.concatenate([np.pad(stream, ((0, 0), (0, longest - stream.shape[1]))) for stream in streams])


def _converted_streams(file: av.container.InputContainer, limits: ClipLimits, checkpoint: Checkpoint) -> list[Floats]:
    converters: dict[int, Converter] = defaultdict(lambda: Converter(limits))
    for stream, frame in _readable_frames(file, limits.channels, checkpoint):
        converters[stream].add(frame)
        if len(converters) > 1:
            _check_together(converters.values(), limits)
    for converter in converters.values():
        converter.flush()
    return [converter.take() for converter in converters.values()]


def _check_together(streams: Collection[Converter], limits: ClipLimits) -> None:
    channels, seconds = sum(stream.channels for stream in streams), max(stream.seconds for stream in streams)
    check_range("channels", channels, 1, limits.channels)
    counted = max(sum(stream.counted_samples for stream in streams), channels * seconds * _LEAST_COUNTED_RATE_HZ)
    check_count(round(counted), limits.clip_samples, "audio samples")


def _readable_frames(
    file: av.container.InputContainer, most_streams: int, checkpoint: Checkpoint
) -> Iterator[tuple[int, av.AudioFrame]]:
    """Each frame of audio, after its stream's number."""
    streams = {stream.index: stream for stream in file.streams.audio[:most_streams] if stream.codec_context is not None}
    if not streams:
        return
    for stream in streams.values():
        stream.codec_context.thread_count = 1
    with suppress(av.FFmpegError, IndexError):
        for packet in file.demux(*streams.values()):
            checkpoint()
            with suppress(av.FFmpegError):
                for frame in streams[number := packet.stream.index].decode(packet):
                    yield number, frame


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
        self._converter = Converter(limits)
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
        """What `unpack` gave, as (channels, samples) at the tracker's rate. The last few wait for the next call."""
        frame = av.AudioFrame.from_ndarray(recorded.reshape(1, -1), format="flt", layout=f"{self._channels} channels")
        frame.sample_rate = self.sample_rate_hz
        self._converter.add(frame)
        return self._converter.take()

    def flush(self) -> Floats:
        self._converter.flush()
        return self._converter.take()


def decode_pcm(data: bytes, layout: PcmLayout, limits: ClipLimits) -> Floats:
    """(channels, samples)"""
    decoder = PcmDecoder(layout, limits)
    return np.concatenate([*map(decoder.convert, decoder.unpack(data)), decoder.flush()], axis=1)
