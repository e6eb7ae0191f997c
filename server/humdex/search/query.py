"""What a search method is asked, whatever form the request had."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from humdex.audio.mix.salience import Salience
from humdex.audio.mix.transcription import lead_of
from humdex.errors.refusal import Reason, Refusal
from humdex.music.arrays import Floats
from humdex.music.melody import Melody
from humdex.music.pitch_track import Backing, PitchTrack
from humdex.music.typed_notes import Reading


@dataclass(frozen=True)
class Query:
    """A tune in the forms that it came in. A method reads the one that suits it."""

    pitch: PitchTrack | None = None
    notes: Melody | None = None
    typed: Sequence[Reading] = ()  # each way to read typed text; `notes` plays the first, unless it is a contour
    samples: Floats | None = None  # mono, at the tracker's SAMPLE_RATE_HZ
    salience: Salience | None = None  # of audio that was heard as a mix, whose likeliest line is then `pitch`
    tempo_bpm: float | None = None
    first_beat_seconds: float | None = None

    @cached_property
    def track(self) -> PitchTrack:
        """For a method that works on frames: the query's own pitch, or else that of its notes when played."""
        if self.pitch is not None:
            return self.pitch
        if self.notes is None:
            raise Refusal(Reason.NO_QUERY, "this method needs a recording, a pitch track or notes")
        return PitchTrack.of_melody(self.notes)

    def as_a_mix(self) -> "Query | None":
        """For audio with several voices, the same query with the tune that the melody network hears in it."""
        if self.samples is None or self.track.backing is Backing.NONE or not (lead := lead_of(self.samples)):
            return None
        return replace(self, pitch=replace(lead[0], backing=self.track.backing), salience=lead[1])
