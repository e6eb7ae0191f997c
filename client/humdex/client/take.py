"""One try at humming: streams a recording to the server and holds what the server says about it."""

import threading
import time
from typing import Unpack

import grpc

from humdex.client.calls import Calls, SearchOptions
from humdex.client.errors import SearchError
from humdex.client.recorder import Recorder
from humdex.v1 import search_pb2 as pb

# The server answers each chunk, so this much silence from it means that it has gone.
SERVER_SILENCE_SECONDS = 10


class Take:
    """Runs in the background from the moment it is made. The public attributes are the server's latest word."""

    def __init__(self, client: Calls, recorder: Recorder, **options: Unpack[SearchOptions]) -> None:
        self.recorder = recorder
        self.latest = pb.StreamSearchResponse()
        self.heard = pb.PitchTrack()
        self.ranking = pb.SearchResponse()
        self._address = client.address
        self._last_answer_time = time.monotonic()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._listen, args=(client, options), daemon=True)
        self._thread.start()

    @property
    def microphone_problem(self) -> str:
        """The server's diagnosis, except of a microphone that gives it nothing to judge."""
        return "The microphone sends no audio." if self.recorder.is_stalled else self.latest.microphone_problem

    def wait(self, seconds: float) -> bool:
        """Waits at most that long for the take to finish, and says whether it has."""
        self._thread.join(seconds)
        return not self._thread.is_alive() or time.monotonic() - self._last_answer_time > SERVER_SILENCE_SECONDS

    def result(self) -> pb.SearchResponse:
        """The final ranking of a finished take. If there is none, raises the ClientError that says why."""
        if self.latest.final:
            return self.ranking
        failure = self._failure
        if self.recorder.failure:
            raise self.recorder.failure
        if failure is None or (isinstance(failure, SearchError) and not failure.reason):
            raise SearchError(f"The server at {self._address} stopped answering.", grpc.StatusCode.UNAVAILABLE)
        if self.latest.microphone_problem and is_poor_hum(failure):
            failure.args = (self.latest.microphone_problem,)
        raise failure

    def _listen(self, client: Calls, options: SearchOptions) -> None:
        if beats := self.recorder.beats:
            options = options | {"tempo_bpm": beats.tempo_bpm, "first_beat_seconds": beats.first_beat_seconds}
        try:
            for response in client.stream(
                self.recorder.chunks(),
                sample_rate_hz=self.recorder.sample_rate_hz,
                channels=self.recorder.channels,
                **options,
            ):
                self._last_answer_time = time.monotonic()
                self.heard.MergeFrom(response.heard)
                if response.HasField("ranking"):
                    self.ranking = response.ranking
                self.latest = response
                if response.stop:
                    self.recorder.end()
        except Exception as failure:  # Raised again by result(), in the caller's thread.
            self._failure = failure
        finally:
            self.recorder.end()


def is_poor_hum(error: Exception) -> bool:
    """Whether the server turned down the humming itself, so that another try may work."""
    return isinstance(error, SearchError) and error.reason in {"NO_PITCH_HEARD", "TOO_SHORT"}
