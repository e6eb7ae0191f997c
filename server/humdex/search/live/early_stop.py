"""When a live recording has gone on long enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from humdex.music.pitch_track import PitchTrack
from humdex.search.query import Query
from humdex.search.results import Ranking


class Stop(Enum):
    CONFIDENT = auto()
    SILENCE = auto()
    ENOUGH = auto()


@dataclass(frozen=True)
class StopRule:
    """Each value trades the user's humming time against the chance of stopping on a wrong answer."""

    confidence: float = 0.9  # what the first match needs
    agreeing_rankings: int = 2  # how many rankings in a row must give that song such confidence
    least_humming_seconds: float = 4.0  # from the first note; before that, no ranking is trusted
    enough_humming_seconds: float = 30.0  # past this, another part helps more than more of the same
    silence_seconds: float = 2.5  # shorter ends sooner, but can take a breath for the end
    silence_beats: float = 4.0  # with a metronome, a bar's rest is not the end either
    least_voiced_seconds: float = 1.5  # less before a silence was a cough or a false start

    def reason(self, query: Query, rankings: Sequence[Ranking], has_enough: bool | None = None) -> Stop | None:
        """Judges all the audio so far. `has_enough` is the verdict of a method that uses a fixed number of beats."""
        # Whatever was heard during the count-in is not the take.
        count_in_frames = max(0, round((query.first_beat_seconds or 0) * query.track.frames_per_second))
        pitch = PitchTrack(query.track.semitones[count_in_frames:], query.track.frames_per_second)
        if pitch.voiced_seconds < self.least_voiced_seconds:
            return None
        voiced = np.flatnonzero(pitch.semitones)
        humming_seconds = (len(pitch.semitones) - voiced[0]) / pitch.frames_per_second
        silent_seconds = (len(pitch.semitones) - 1 - voiced[-1]) / pitch.frames_per_second
        beat_seconds = 60 / query.tempo_bpm if query.tempo_bpm else 0.0
        if has_enough or (has_enough is None and humming_seconds >= self.enough_humming_seconds):
            return Stop.ENOUGH
        if humming_seconds >= self.least_humming_seconds and self._agree(rankings):
            return Stop.CONFIDENT
        if silent_seconds >= max(self.silence_seconds, self.silence_beats * beat_seconds):
            return Stop.SILENCE
        return None

    def _agree(self, rankings: Sequence[Ranking]) -> bool:
        """Files that hold the same tune may swap places, so the song need not have been first each time."""
        if len(rankings) < self.agreeing_rankings or not rankings[-1].matches:
            return False
        path = rankings[-1].matches[0].song.path
        return all(
            any(
                version.song.path == path and version.hit.confidence >= self.confidence
                for match in ranking.matches
                for version in (match, *match.versions)
            )
            for ranking in rankings[-self.agreeing_rankings :]
        )
