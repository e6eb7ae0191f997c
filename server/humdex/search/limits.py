"""How much one request, and all of them together, may ask for."""

from dataclasses import dataclass

from humdex.errors.refusal import Reason, Refusal
from humdex.music.cores import CORES

SLOWEST_BPM, FASTEST_BPM = 30, 300
CALLS_PER_WORKER = 16


@dataclass(frozen=True)
class Limits:
    """The same for gRPC, streams and HTTP."""

    clip_bytes: int = 64 * 2**20  # five minutes of 48 kHz stereo WAV are 58 MB
    clip_seconds: float = 300.0
    clip_samples: int = 120_000_000  # over all channels: five minutes of 192 kHz stereo
    lowest_rate_hz: int = 4_000
    highest_rate_hz: int = 384_000
    channels: int = 32
    midi_bytes: int = 4 * 2**20
    notes: int = 5_000
    text_characters: int = 50_000
    frames: int = 300_000
    matches: int = 100
    listed_songs: int = 1_000
    workers: int = CORES  # searches that compute at one time
    searches: int = CALLS_PER_WORKER * CORES  # uploading, waiting or computing: more would only lengthen the wait
    streams: int = CALLS_PER_WORKER * CORES  # counted apart, so that idle streams never take the place of a search
    lookups: int = 64  # open calls of GetMelody, ListSongs and GetInfo
    idle_seconds: float = 15.0  # between the messages of a stream
    upload_seconds: float = 120.0  # for a whole request: the largest clip at 4.5 Mbit/s

    def check_clip_bytes(self, count: int) -> None:
        if count > self.clip_bytes:
            raise Refusal(
                Reason.TOO_LARGE,
                f"the clip is larger than {self.clip_bytes / 2**20:g} MiB: send a shorter or compressed one",
            )

    def check_clip_seconds(self, seconds: float) -> None:
        if seconds > self.clip_seconds:
            raise Refusal(
                Reason.TOO_LONG, f"the clip is longer than {self.clip_seconds:g} seconds: 10 to 20 are enough"
            )


def check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise Refusal(Reason.TOO_LARGE, f"the request holds more than {most:,} {things}")


def check_range(name: str, value: float, lowest: float, highest: float, reason: Reason = Reason.BAD_FIELD) -> None:
    if not lowest <= value <= highest:  # also true of NaN
        raise Refusal(reason, f"{name} must be from {lowest:.10g} to {highest:.10g}, not {value:.10g}")
