"""What a search method is asked, whatever form the request had."""

from dataclasses import dataclass

from humdex.music.arrays import Floats
from humdex.music.melody import Melody
from humdex.music.pitch_track import PitchTrack


@dataclass(frozen=True)
class Query:
    """A checked query. Every query has a pitch track; the other forms are there when the request had them."""

    pitch: PitchTrack
    notes: Melody | None = None
    samples: Floats | None = None  # mono, at pitch_tracker.SAMPLE_RATE_HZ
    tempo_bpm: float | None = None
    first_beat_seconds: float | None = None
