"""The calls of `Client` and `Library`, which differ only in who answers a request."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from typing import Any, Literal, Self, TypedDict, Unpack, cast

from google.protobuf.message import Message

from humdex.client.clip_file import Clip, clip_request
from humdex.v1 import search_pb2 as pb

Rpc = Literal["Search", "GetMelody", "ListSongs", "GetInfo"]


class SearchOptions(TypedDict, total=False):
    """What every search accepts. Each means what it does in `SearchRequest`."""

    tempo_bpm: float | None
    first_beat_seconds: float | None
    method: str
    limit: int


def with_options(request: pb.SearchRequest, options: SearchOptions) -> pb.SearchRequest:
    whole = pb.SearchRequest()
    whole.CopyFrom(request)
    whole.MergeFrom(pb.SearchRequest(**options))
    return whole


def stream_config(sample_rate_hz: int, options: SearchOptions) -> pb.StreamConfig:
    return pb.StreamConfig(format=pb.PcmFormat(sample_rate_hz=sample_rate_hz), **options)


class Calls(ABC):
    """Threads may share one. Failed calls raise `SearchError`."""

    address: str  # who answers, for messages

    @abstractmethod
    def _answer(self, rpc: Rpc, request: Message) -> Any: ...

    @abstractmethod
    def _answer_stream(
        self, config: pb.StreamConfig, chunks: Iterable[bytes]
    ) -> Generator[pb.StreamSearchResponse, None, None]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def search(
        self, clip: Clip, *, sample_rate_hz: int | None = None, **options: Unpack[SearchOptions]
    ) -> pb.SearchResponse:
        """Ranks the songs for an audio, MIDI or pitch (.pv) file, or for a NumPy array of samples with their rate.

        A file may be given by its path, by its bytes, or open.
        """
        return self.send(clip_request(clip, sample_rate_hz), **options)

    def search_notes(self, text: str, **options: Unpack[SearchOptions]) -> pb.SearchResponse:
        """Ranks the songs for a typed tune: letters such as "C C G G A A G", solfège, numbers, ABC or a contour."""
        return self.send(pb.SearchRequest(notes_text=text), **options)

    def send(self, request: pb.SearchRequest, **options: Unpack[SearchOptions]) -> pb.SearchResponse:
        """Ranks the songs for a request that you built, such as raw PCM or your own pitch track."""
        return cast(pb.SearchResponse, self._answer("Search", with_options(request, options)))

    def stream(
        self, chunks: Iterable[bytes], *, sample_rate_hz: int, **options: Unpack[SearchOptions]
    ) -> Generator[pb.StreamSearchResponse, None, None]:
        """Takes mono 16-bit audio as `chunks` yields it, and yields what has been made of it so far.

        End `chunks` when a response has `stop` set. The last response has `final` set and holds the ranking.
        """
        return self._answer_stream(stream_config(sample_rate_hz, options), chunks)

    def melody(self, path: str, melody: int = 0) -> pb.GetMelodyResponse:
        """Gives a song's notes. For the melody that matched, pass `match.song.path` and `match.melody`."""
        return cast(pb.GetMelodyResponse, self._answer("GetMelody", pb.GetMelodyRequest(path=path, melody=melody)))

    def songs(self, containing: str = "", *, limit: int = 0, offset: int = 0) -> pb.ListSongsResponse:
        """Gives a page of the songs whose title, artist or path holds some text."""
        request = pb.ListSongsRequest(filter=containing, limit=limit, offset=offset)
        return cast(pb.ListSongsResponse, self._answer("ListSongs", request))

    def info(self) -> pb.GetInfoResponse:
        """Describes the index that is being searched."""
        return cast(pb.GetInfoResponse, self._answer("GetInfo", pb.GetInfoRequest()))
