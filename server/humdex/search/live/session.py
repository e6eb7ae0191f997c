"""One search that runs while the user is still humming."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from humdex.audio.channels import TuneChannel
from humdex.audio.decoding import PcmDecoder, PcmLayout
from humdex.errors.refusal import Reason, Refusal
from humdex.music.arrays import Floats
from humdex.music.pitch_track import PitchTrack
from humdex.search.engine import Engine
from humdex.search.live.early_stop import Stop, StopRule
from humdex.search.live.microphone_check import MicrophoneCheck
from humdex.search.query import Query
from humdex.search.query_forms import check_holds_a_tune
from humdex.search.results import Ranking

# A step costs about the same however little audio it has, so small pieces are gathered. A tenth of a second is not.
_LEAST_STEP_SECONDS = 0.09
_RANKING_SECONDS = 1.0
# Each ranking reads the whole recording. Spacing them out in a long one keeps the total work linear.
_RANKING_GROWTH = 1 / 30
_ROUNDING_SECONDS = 1e-6
_STOP_RULE = StopRule()


class Progress(NamedTuple):
    received_seconds: float
    new_semitones: Sequence[float]  # the tracker's frames since the last Progress
    level_dbfs: float
    microphone_problem: str
    ranking: Ranking | None
    stop: Stop | None


class LiveSearch:
    """Each piece of audio is tracked once. One thread at a time may call it."""

    def __init__(
        self,
        engine: Engine,
        layout: PcmLayout,
        method: str = "",
        limit: int = 0,
        tempo_bpm: float | None = None,
        first_beat_seconds: float | None = None,
    ) -> None:
        self._engine = engine
        self._method, self._limit = engine.method_and_limit(method, limit)
        self._tempo_bpm, self._first_beat_seconds = tempo_bpm, first_beat_seconds
        if engine.methods[self._method].needs_tempo and tempo_bpm is None:  # said now, not after the user has hummed
            raise Refusal(Reason.TEMPO_REQUIRED, f"{self._method} needs the tempo of a metronome: set tempo_bpm")
        self._decoder = PcmDecoder(layout, engine.limits)
        self._microphone = MicrophoneCheck(layout.sample_rate_hz)
        self._tune = TuneChannel()
        self._gathered = b""
        self._reported_frames = 0
        self._next_step_seconds, self._next_ranking_seconds = _LEAST_STEP_SECONDS, _RANKING_SECONDS
        self._rankings: list[Ranking] = []
        self._stop: Stop | None = None

    def only_gathers(self, audio: bytes) -> bool:
        """Whether `feed` would keep this piece for later."""
        return self._decoder.seconds_with(len(self._gathered) + len(audio)) < self._next_step_seconds

    def feed(self, audio: bytes) -> Progress:
        if self.only_gathers(audio):
            self._gathered += audio
            return self._progress(None, None)
        self._decode(audio)
        pitch, seconds, ranking = self._tune.track(), self._decoder.seconds_with(0), None
        self._next_step_seconds = seconds + _LEAST_STEP_SECONDS
        if seconds >= self._next_ranking_seconds - _ROUNDING_SECONDS:
            self._next_ranking_seconds = seconds + max(_RANKING_SECONDS, seconds * _RANKING_GROWTH)
            with suppress(Refusal):  # there is too little to rank so far
                ranking = self._rank(pitch)
                self._rankings = [*self._rankings, ranking][-_STOP_RULE.agreeing_rankings :]
        if not self._stop:
            query = self._query(pitch)
            self._stop = _STOP_RULE.reason(query, self._rankings, self._engine.methods[self._method].has_enough(query))
        return self._progress(pitch, ranking)

    def finish(self) -> Progress:
        self._decode(b"")
        self._tune.feed(self._decoder.flush())
        pitch = self._tune.track()
        return self._progress(pitch, self._rank(pitch))

    def _decode(self, audio: bytes) -> None:
        audio, self._gathered = self._gathered + audio, b""
        for recorded in self._decoder.unpack(audio):
            self._microphone.feed(recorded)
            self._tune.feed(self._decoder.convert(recorded))

    def _rank(self, pitch: PitchTrack) -> Ranking:
        check_holds_a_tune(pitch)
        return self._engine.rank(self._query(pitch, self._tune.samples()), self._method, self._limit)

    def _query(self, pitch: PitchTrack, samples: Floats | None = None) -> Query:
        return Query(pitch, samples=samples, tempo_bpm=self._tempo_bpm, first_beat_seconds=self._first_beat_seconds)

    def _progress(self, pitch: PitchTrack | None, ranking: Ranking | None) -> Progress:
        new_semitones = pitch.semitones[self._reported_frames :].tolist() if pitch else []
        self._reported_frames += len(new_semitones)
        seconds, microphone = self._decoder.seconds_with(len(self._gathered)), self._microphone
        return Progress(seconds, new_semitones, microphone.level_dbfs, microphone.problem, ranking, self._stop)
