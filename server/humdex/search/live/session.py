"""One search that runs while the user is still humming."""

from contextlib import suppress

import numpy as np

from humdex.api.request_query import check_holds_a_tune, metronome_of
from humdex.api.searcher import Searcher
from humdex.audio.decoding import PcmDecoder
from humdex.audio.tracker import PitchTracker
from humdex.errors.refusal import Reason, Refusal
from humdex.music.arrays import Floats
from humdex.music.pitch_track import PitchTrack
from humdex.search.live.early_stop import StopRule
from humdex.search.live.microphone_check import MicrophoneCheck
from humdex.search.methods.soundcompass.search import SoundCompass
from humdex.search.query import Query
from humdex.v1 import search_pb2 as pb

_RANKING_SECONDS = 1.0
# Each ranking reads the whole recording. Spacing them out in a long one keeps the total work linear.
_RANKING_GROWTH = 1 / 30


class StreamSession:
    """Each piece of audio is tracked once. One thread at a time may call it."""

    def __init__(self, searcher: Searcher, config: pb.StreamConfig, stop_rule: StopRule | None = None) -> None:
        self._searcher = searcher
        self._stop_rule = stop_rule or StopRule()
        self._method, self._limit = searcher.method_and_limit(config)
        self._tempo_bpm, self._first_beat_seconds = metronome_of(config, searcher.limits)
        method = searcher.methods[self._method]
        self._compass = method if isinstance(method, SoundCompass) else None
        if self._compass and self._tempo_bpm is None:  # said now, not after the user has hummed
            raise Refusal(Reason.TEMPO_REQUIRED, "soundcompass needs the tempo of a metronome: set tempo_bpm")
        self._decoder = PcmDecoder(config.format, searcher.limits)
        self._microphone = MicrophoneCheck(self._decoder.sample_rate_hz)
        self._tracker = PitchTracker()
        self._samples: list[Floats] = []
        self._reported_frames = 0
        self._next_ranking_seconds = _RANKING_SECONDS
        self._rankings: list[pb.SearchResponse] = []
        self._stop = pb.STOP_REASON_UNSPECIFIED

    def is_quick(self, audio: bytes) -> bool:
        """Whether `feed` would take less time over this piece than it takes to hand it to another thread."""
        return not audio

    def feed(self, audio: bytes) -> pb.StreamSearchResponse:
        for recorded in self._decoder.unpack(audio):
            self._microphone.feed(recorded)
            self._hear(self._decoder.convert(recorded))
        pitch = self._tracker.track()
        ranking = None
        if (seconds := self._decoder.seconds) >= self._next_ranking_seconds:
            self._next_ranking_seconds = seconds + max(_RANKING_SECONDS, seconds * _RANKING_GROWTH) - 1e-6
            with suppress(Refusal):  # there is too little to rank so far
                ranking = self._rank(pitch)
                self._rankings = [*self._rankings, ranking][-self._stop_rule.agreeing_rankings :]
        if not self._stop:
            query = self._query(pitch)
            has_enough = self._compass.has_enough(query) if self._compass else None
            self._stop = self._stop_rule.reason(query, self._rankings, has_enough)
        return self._response(pitch, ranking)

    def finish(self) -> pb.StreamSearchResponse:
        self._hear(self._decoder.flush())
        pitch = self._tracker.track()
        response = self._response(pitch, self._rank(pitch))
        response.final = True
        return response

    def _hear(self, samples: Floats) -> None:
        if len(samples):
            self._samples.append(samples)
            self._tracker.feed(samples)

    def _rank(self, pitch: PitchTrack) -> pb.SearchResponse:
        check_holds_a_tune(pitch)
        self._samples = [np.concatenate(self._samples)]
        return self._searcher.rank(self._query(pitch, self._samples[0]), self._method, self._limit)

    def _query(self, pitch: PitchTrack, samples: Floats | None = None) -> Query:
        return Query(pitch, samples=samples, tempo_bpm=self._tempo_bpm, first_beat_seconds=self._first_beat_seconds)

    def _response(self, pitch: PitchTrack, ranking: pb.SearchResponse | None) -> pb.StreamSearchResponse:
        new_frames = pitch.semitones[self._reported_frames :]
        self._reported_frames += len(new_frames)
        return pb.StreamSearchResponse(
            received_seconds=self._decoder.seconds,
            heard=pb.PitchTrack(semitones=new_frames.tolist(), frames_per_second=pitch.frames_per_second),
            level_dbfs=self._microphone.level_dbfs,
            microphone_problem=self._microphone.problem,
            ranking=ranking,
            stop=self._stop,
        )
