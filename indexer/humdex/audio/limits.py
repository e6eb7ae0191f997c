"""How much audio one clip may hold."""

from dataclasses import dataclass

from humdex.errors.refusal import Reason, Refusal


@dataclass(frozen=True)
class ClipLimits:
    clip_bytes: int = 64 * 2**20  # five minutes of 48 kHz stereo WAV are 58 MB
    clip_seconds: float = 300.0
    clip_samples: int = 120_000_000  # over all channels: five minutes of 192 kHz stereo, or of 8 at 48 kHz or less
    lowest_rate_hz: int = 4_000
    highest_rate_hz: int = 384_000
    channels: int = 32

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
