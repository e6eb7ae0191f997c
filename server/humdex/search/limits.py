"""How much one query may ask for."""

from dataclasses import dataclass

from humdex.audio.limits import ClipLimits


@dataclass(frozen=True)
class QueryLimits(ClipLimits):
    midi_bytes: int = 4 * 2**20
    notes: int = 5_000
    text_characters: int = 50_000
    frames: int = 300_000
    matches: int = 100
    listed_songs: int = 1_000
