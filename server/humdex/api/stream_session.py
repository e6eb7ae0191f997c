"""The API's streamed search."""

from humdex.api.request_query import layout_of, metronome_of
from humdex.api.responses import search_response
from humdex.api.searcher import Searcher
from humdex.audio.spectrum import FRAMES_PER_SECOND
from humdex.search.live.early_stop import Stop
from humdex.search.live.session import LiveSearch, Progress
from humdex.v1 import search_pb2 as pb

_STOP_REASONS = {None: pb.STOP_REASON_UNSPECIFIED} | {
    stop: pb.StopReason.Value(f"STOP_REASON_{stop.name}") for stop in Stop
}


class StreamSession:
    """Gives one response for each piece of audio, and raises Refusal. One thread at a time may call it."""

    def __init__(self, searcher: Searcher, config: pb.StreamConfig) -> None:
        engine, self._selection = searcher.engine_for(config)
        self._generation = searcher.index.generation
        metronome = metronome_of(config, engine.limits)
        self._search = LiveSearch(engine, layout_of(config.format), config.method, config.limit, *metronome)

    def is_quick(self, audio: bytes) -> bool:
        """Whether `feed` would take less time over this piece than it takes to hand it to another thread."""
        return self._search.only_gathers(audio)

    def feed(self, audio: bytes) -> pb.StreamSearchResponse:
        return self._response(self._search.feed(audio), final=False)

    def finish(self) -> pb.StreamSearchResponse:
        return self._response(self._search.finish(), final=True)

    def _response(self, progress: Progress, *, final: bool) -> pb.StreamSearchResponse:
        return pb.StreamSearchResponse(
            received_seconds=progress.received_seconds,
            heard=pb.PitchTrack(semitones=progress.new_semitones, frames_per_second=FRAMES_PER_SECOND),
            level_dbfs=progress.level_dbfs,
            microphone_problem=progress.microphone_problem,
            ranking=search_response(progress.ranking, self._generation, self._selection) if progress.ranking else None,
            stop=_STOP_REASONS[progress.stop],
            final=final,
        )
