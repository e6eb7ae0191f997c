"""Records the microphone while the metronome plays."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from humdex.client.devices import Device, cannot_record, sounddevice
from humdex.client.errors import AudioDeviceError
from humdex.client.metronome import Beats, Metronome

# Enough buffering that a busy machine drops no audio, and little enough that the display keeps up with the voice.
BUFFER_SECONDS = 0.08
# Before the first click, so that it can pass through both devices' buffers and still be on time.
LEAD_SECONDS = 2.5 * BUFFER_SECONDS
CHUNK_SECONDS = 0.05
# A Bluetooth headset can take seconds to start, so a stall is shown well before it ends the recording.
STALL_SECONDS, HOPELESS_STALL_SECONDS = 1.5, 5


class StreamClock:
    """Tells when an audio stream's first frame passed its converter, on the clock of time.perf_counter()."""

    def __init__(self) -> None:
        self.origin_seconds: float | None = None
        self._estimates: deque[float] = deque(maxlen=16)

    def update(self, position_seconds: float, seconds_from_now: float) -> float:
        """Notes that this position in the stream passes the converter so long from now, and gives the new origin."""
        self._estimates.append(time.perf_counter() - position_seconds + seconds_from_now)
        # A callback can only run late, so the earliest is the truest. Forgetting old ones follows drift and dropouts.
        self.origin_seconds = min(self._estimates)
        return self.origin_seconds


class Recorder:
    """One recording, as interleaved 16-bit samples. It starts at once, with a count-in if there is a tempo.

    It ends by itself `seconds` after the count-in. The clicks have a stream of their own: two devices rarely share a
    clock, and PortAudio gives up a two-way stream when its output falters on a busy machine.
    """

    def __init__(self, microphone: Device, speaker: Device | None, tempo_bpm: float | None, seconds: float) -> None:
        self.sample_rate_hz = microphone.sample_rate_hz
        # The server listens to the side that holds the tune. A desk's many inputs would pass its limits, and are mixed.
        self.channels = 2 if microphone.channels == 2 else 1
        self.failure: AudioDeviceError | None = None
        self.beats = None if tempo_bpm is None else Beats.counting_in_from(LEAD_SECONDS, tempo_bpm)
        self.start_seconds = self.beats.first_beat_seconds if self.beats else 0.0
        self._name = microphone.name
        self._most_frames = round((self.start_seconds + seconds) * self.sample_rate_hz)
        self._blocks: list[bytes] = []
        self._frames = 0
        self._clock = StreamClock()
        self._last_audio_time = time.monotonic()
        self._ended = threading.Event()
        with ExitStack() as streams:
            if self.beats and speaker:
                self._start_clicks(streams, speaker, self.beats)
            self._start_recording(streams, microphone)
            self._streams = streams.pop_all()

    @property
    def recorded_seconds(self) -> float:
        """The length so far, with the count-in."""
        return self._frames / self.sample_rate_hz

    @property
    def has_ended(self) -> bool:
        """Whether the recording is complete."""
        return self._ended.is_set()

    @property
    def is_stalled(self) -> bool:
        """Whether the device has stopped delivering audio, or has not begun to."""
        return not self.has_ended and time.monotonic() - self._last_audio_time > STALL_SECONDS

    def samples(self) -> bytes:
        """Everything recorded so far."""
        return b"".join(self._blocks)

    def chunks(self) -> Iterator[bytes]:
        """Yields the audio as it arrives, until the recording ends."""
        sent, ended = 0, False
        while not ended:
            ended = self._ended.wait(CHUNK_SECONDS)
            if fresh := self._blocks[sent:]:
                sent += len(fresh)
                yield b"".join(fresh)
            elif time.monotonic() - self._last_audio_time > HOPELESS_STALL_SECONDS:
                self.failure = cannot_record(self._name, "it sends no audio, and may be unplugged")
                self.end()

    def end(self) -> None:
        """Ends the recording and the clicks. Any thread may call it."""
        self._ended.set()

    def close(self) -> None:
        """Ends the recording and frees the devices."""
        self.end()
        self._streams.close()

    def _start_clicks(self, streams: ExitStack, speaker: Device, beats: Beats) -> None:
        metronome, clock, played_frames = Metronome(beats, speaker.sample_rate_hz), StreamClock(), 0

        def play(output: NDArray[np.int16], frames: int, times: Any, _: object) -> None:
            nonlocal played_frames
            ahead_seconds = _between(times.currentTime, times.outputBufferDacTime)
            origin_seconds = clock.update(played_frames / speaker.sample_rate_hz, ahead_seconds)
            output.fill(0)
            if self._clock.origin_seconds is not None and not self.has_ended:
                offset_frames = round((origin_seconds - self._clock.origin_seconds) * speaker.sample_rate_hz)
                output[:] = metronome.next_block(frames, played_frames + offset_frames)[:, None]
            played_frames += frames

        try:
            _start(streams, sounddevice().OutputStream, speaker, play)
        except sounddevice().PortAudioError as error:
            raise AudioDeviceError(f'Cannot click through "{speaker.name}": {error.args[0]}. Try --silent.') from error

    def _start_recording(self, streams: ExitStack, microphone: Device) -> None:
        try:
            _start(streams, sounddevice().InputStream, microphone, self._record)
        except sounddevice().PortAudioError as error:
            raise cannot_record(microphone.name, error.args[0]) from error

    def _record(self, recorded: NDArray[np.int16], _: int, times: Any, __: object) -> None:
        if self.has_ended:
            return
        self._clock.update(self.recorded_seconds, -_between(times.inputBufferAdcTime, times.currentTime))
        block = recorded[: self._most_frames - self._frames]
        self._blocks.append((block if self.channels > 1 else block.mean(axis=1)).astype("<i2").tobytes())
        self._frames += len(block)
        self._last_audio_time = time.monotonic()
        if self._frames >= self._most_frames:
            self.end()


def _start(streams: ExitStack, kind: Any, device: Device, callback: Callable[..., None]) -> None:
    stream = kind(**device.stream_options(), latency=BUFFER_SECONDS, callback=callback)
    streams.callback(stream.close)
    stream.start()


def _between(earlier: float, later: float) -> float:
    """The seconds between two timestamps. Some drivers leave them at zero, and then the buffer is the best guess."""
    return later - earlier if earlier and later else BUFFER_SECONDS
