"""A recording's file, read as a stream so that its length costs no memory."""

import math
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

import av
import xxhash

from humdex.audio.decoding import Converter, open_container
from humdex.audio.limits import ClipLimits
from humdex.audio.wav_length import understates_its_length
from humdex.errors.refusal import Refusal
from humdex.formats.errors import DamagedFile, UnusableFile
from humdex.formats.recording.container_signs import LEAST_WHOLE_SHARE, is_cut_short, is_protected
from humdex.music.arrays import Floats

MAX_MINUTES = 30
MAX_FILE_BYTES = 4 << 30

_PIECE_SECONDS = 5
_ANY_LENGTH = ClipLimits(clip_seconds=math.inf, clip_samples=sys.maxsize)
# These are bare runs of frames. They may state no length, and a tag at their end can pass for part of the last frame.
_BARE_FORMATS = ("mp3", "aac", "flac")
_SLACK_SECONDS = 1.0
_MOST_FAILED_SHARE, _FEW_FAILED_PACKETS = 0.1, 50


@contextmanager
def open_recording(file: IO[bytes]) -> Iterator["AudioFile"]:
    """`file` is on a disk. Raises `UnusableFile`, then and while the recording is being read."""
    if not (size := file.seek(0, os.SEEK_END)):
        raise DamagedFile("the file is empty")
    if size > MAX_FILE_BYTES:
        raise UnusableFile(f"larger than {MAX_FILE_BYTES >> 30} GiB")
    if is_protected(file):
        raise UnusableFile("protected against copying (DRM)")
    if is_cut_short(file):
        raise DamagedFile("cut short")
    ignore_wav_length = _understates_its_length(file)
    file.seek(0)
    try:
        container = open_container(file, ignore_wav_length=ignore_wav_length)
    except (av.FFmpegError, ValueError, OverflowError) as error:
        raise DamagedFile("damaged, or not audio") from error
    with container:
        yield AudioFile(container, size)


def _understates_its_length(file: IO[bytes]) -> bool:
    file.seek(0)
    if file.read(4) != b"RIFF":
        return False
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        return understates_its_length(cast(bytes, mapped))


class AudioFile:
    """Its first audio stream. It is read once, from start to end."""

    def __init__(self, container: av.container.InputContainer, size_bytes: int) -> None:
        if any(not picture.disposition & av.stream.Disposition.attached_pic for picture in container.streams.video):
            raise UnusableFile("a video: take its sound out into an audio file")
        if not container.streams.audio:
            raise DamagedFile("it holds no audio")
        self._container, self._stream, self._size_bytes = container, container.streams.audio[0], size_bytes
        codec = self._stream.codec_context
        if codec is None:
            raise UnusableFile("its audio is of a kind that cannot be decoded")
        codec.thread_count = 1
        self._is_bare = container.format.name in _BARE_FORMATS
        self._tick_seconds = float(self._stream.time_base or 0)
        self._stated_seconds = (self._stream.duration or 0) * self._tick_seconds or (container.duration or 0) / 1e6
        # For want of a header, FFmpeg works a length out from the first frames' bit rate, and can be far off.
        self._may_be_guessed = container.format.name in ("mp3", "aac")
        if not self._may_be_guessed:
            _check_length(self._stated_seconds)
        self._digest = xxhash.xxh3_128(f"{codec.sample_rate} {codec.layout.nb_channels}".encode())
        self._packets = self._counted_packets()
        self.seconds = 0.0  # of the packets that have been read

    @property
    def tags(self) -> dict[str, str]:
        """By their names in lower case. Only Ogg keeps them on the stream: elsewhere its title is such as "Stereo"."""
        own = self._stream.metadata if self._container.format.name == "ogg" else {}
        return {name.lower(): text for name, text in (self._container.metadata | own).items()}

    def digest(self) -> str:
        """Of the audio alone, whatever the tags. It reads the rest of the file, and decodes nothing."""
        for _ in self._packets:
            pass
        return self._digest.hexdigest()

    def sound(self, rate_hz: int) -> Iterator[Floats]:
        """All of it, in pieces of shape (channels, samples)."""
        return _resampled(self._frames(self._packets), rate_hz)

    def sound_from(self, start_seconds: float, rate_hz: int) -> Iterator[Floats]:
        """Like `sound`, from the frame that holds that moment."""
        first_tick = self._stream.start_time or 0
        if start_seconds > _SLACK_SECONDS and self._tick_seconds:  # a decoder needs some frames to settle
            with suppress(av.FFmpegError):
                tick = first_tick + round((start_seconds - _SLACK_SECONDS) / self._tick_seconds)
                self._container.seek(tick, stream=self._stream)

        def wanted_frames() -> Iterator[av.AudioFrame]:
            seconds = 0.0
            for frame in self._frames(self._demuxed()):
                seconds = seconds if frame.pts is None else (frame.pts - first_tick) * self._tick_seconds
                seconds += frame.samples / frame.sample_rate
                if seconds > start_seconds:
                    yield frame

        return _resampled(wanted_frames(), rate_hz)

    def _demuxed(self) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        with suppress(av.FFmpegError, IndexError):
            yield from (packet for packet in self._container.demux(self._stream) if packet.size)

    def _counted_packets(self) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        previous, audio_bytes = None, 0
        for packet in self._demuxed():
            if previous is None:
                audio_bytes = self._size_bytes - max(packet.pos or 0, 0)
            else:
                self._digest.update(previous)
            self.seconds += (packet.duration or 0) * self._tick_seconds
            _check_length(self.seconds)
            yield (previous := packet)
        if previous is None:
            raise DamagedFile("it holds no audio")
        if not self._is_bare:
            self._digest.update(previous)
        self._check_is_whole(audio_bytes)

    def _check_is_whole(self, audio_bytes: int) -> None:
        stated_bytes = self._stated_seconds * (self._stream.codec_context.bit_rate or 0) / 8
        if self._may_be_guessed and audio_bytes >= LEAST_WHOLE_SHARE * stated_bytes:
            return
        if 0 < self.seconds < LEAST_WHOLE_SHARE * self._stated_seconds - _SLACK_SECONDS:
            raise DamagedFile(f"cut short: {self.seconds:.0f} of its {self._stated_seconds:.0f} seconds are there")

    def _frames(self, packets: Iterator[av.Packet]) -> Iterator[av.AudioFrame]:  # type: ignore[type-arg]
        """A few bad packets are passed over, as a player would."""
        failed = count = 0
        for count, packet in enumerate(packets, start=1):  # noqa: B007
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                failed += 1
        if failed > min(count / 2, max(_FEW_FAILED_PACKETS, _MOST_FAILED_SHARE * count)):
            raise DamagedFile(f"damaged: {failed / count:.0%} of it cannot be decoded")
        with suppress(av.FFmpegError):
            yield from self._stream.decode(None)


def _resampled(frames: Iterator[av.AudioFrame], rate_hz: int) -> Iterator[Floats]:
    converter, given_seconds = Converter(_ANY_LENGTH, rate_hz), 0.0
    try:
        for frame in frames:
            converter.add(frame)
            if converter.seconds - given_seconds >= _PIECE_SECONDS:
                _check_length(given_seconds := converter.seconds)
                yield converter.take()
        converter.flush()
    except (Refusal, av.FFmpegError) as error:
        raise DamagedFile(f"damaged, or of an unusual kind: {error}") from error
    if (last := converter.take()).size:
        yield last


def _check_length(seconds: float) -> None:
    if seconds > 60 * MAX_MINUTES + _SLACK_SECONDS:
        raise UnusableFile(f"longer than {MAX_MINUTES} minutes: split it into songs")
