"""The calls of `Client` and `Library`, which differ only in who answers a request."""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, Literal, Self, TypedDict, Unpack, cast

from google.protobuf.message import Message

from humdex.client.chunks import Chunk, chunk_bytes
from humdex.client.clip_file import Clip, clip_request
from humdex.client.errors import ClientError
from humdex.v1 import search_pb2 as pb

Rpc = Literal["Search", "GetMelody", "ListSongs", "GetInfo"]


class SelectionOptions(TypedDict, total=False):
    """Limits a call to some songs, as in `where={"language": ["en", "fr"]}` or `folders="folk/irish"`."""

    where: Mapping[str, str | int | Sequence[str | int]] | Sequence[str] | None  # or conditions: ["language=en"]
    folders: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


class SearchOptions(SelectionOptions, total=False):
    """What every search accepts. Each means what it does in `SearchRequest`."""

    tempo_bpm: float | None
    first_beat_seconds: float | None
    method: str
    limit: int
    one_per_tune: bool


def _fields(options: SelectionOptions) -> dict[str, Any]:
    """An empty list of values or folders is sent as an empty one, which is refused, and never as no limit."""

    def listed(values: Any) -> list[Any]:
        each = [values] if isinstance(values, str | int | os.PathLike) else list(values) or [""]
        return [PurePath(value).as_posix() if isinstance(value, os.PathLike) else value for value in each]

    where, folders = options.get("where") or (), options.get("folders")
    if isinstance(where, Mapping):
        where = [f"{column}={value}" for column, values in where.items() for value in listed(values)]
    return {**options, "where": where and listed(where), "folders": None if folders is None else listed(folders)}


def songs_request(containing: str, limit: int, offset: int, options: SelectionOptions) -> pb.ListSongsRequest:
    return pb.ListSongsRequest(filter=containing, limit=limit, offset=offset, **_fields(options))


def with_options(request: pb.SearchRequest, options: SearchOptions) -> pb.SearchRequest:
    whole = pb.SearchRequest()
    whole.CopyFrom(request)
    whole.MergeFrom(pb.SearchRequest(**_fields(options)))
    return whole


def stream_config(sample_rate_hz: int, channels: int, options: SearchOptions) -> pb.StreamConfig:
    return pb.StreamConfig(format=pb.PcmFormat(sample_rate_hz=sample_rate_hz, channels=channels), **_fields(options))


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
        self, chunks: Iterable[Chunk], *, sample_rate_hz: int, channels: int = 1, **options: Unpack[SearchOptions]
    ) -> Generator[pb.StreamSearchResponse, None, None]:
        """Takes interleaved 16-bit audio or NumPy arrays from `chunks`, and yields what has been made of it so far.

        End `chunks` when a response has `stop` set. The last response has `final` set and holds the ranking.
        """
        audio = (chunk_bytes(chunk, channels) for chunk in chunks)
        return self._answer_stream(stream_config(sample_rate_hz, channels, options), audio)

    def melody(self, path: str, melody: int = 0) -> pb.GetMelodyResponse:
        """Gives a song's notes. For the melody that matched, pass `match.song.path` and `match.melody`."""
        return cast(pb.GetMelodyResponse, self._answer("GetMelody", pb.GetMelodyRequest(path=path, melody=melody)))

    def excerpt(self, path: str, start_seconds: float, seconds: float) -> bytes:
        """Gives a passage of a recording as a WAV file. Only a `Library` can."""
        raise ClientError("a server gives out no audio over gRPC")

    def songs(
        self, containing: str = "", *, limit: int = 0, offset: int = 0, **options: Unpack[SelectionOptions]
    ) -> pb.ListSongsResponse:
        """Gives a page of the songs whose title, artist, lyrics or path hold some words, best first."""
        request = songs_request(containing, limit, offset, options)
        return cast(pb.ListSongsResponse, self._answer("ListSongs", request))

    def info(self) -> pb.GetInfoResponse:
        """Describes the index that is being searched."""
        return cast(pb.GetInfoResponse, self._answer("GetInfo", pb.GetInfoRequest()))
