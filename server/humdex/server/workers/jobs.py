"""What a worker is asked to do. A job can be pickled: it is one of these functions with its first arguments bound."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from humdex.errors.cancellation import Checkpoint

if TYPE_CHECKING:  # The front imports this module, and must not load the search code.
    from google.protobuf.message import Message

    from humdex.api.searcher import Searcher
    from humdex.api.stream_session import StreamSession
    from humdex.v1 import search_pb2 as pb


class Answer(NamedTuple):
    """A response that is ready to send, and what the log says about it."""

    body: bytes
    generation: str
    method: str = ""  # only where songs were ranked for the last time
    confidence: float = 0.0


Job = Callable[["Searcher", Checkpoint], Answer]
Encode = Callable[["Message"], bytes]

_sessions: dict[int, StreamSession] = {}  # a worker process's open streams, by number


def search(read: Callable[[], pb.SearchRequest], encode: Encode, searcher: Searcher, checkpoint: Checkpoint) -> Answer:
    ranking = searcher.search(read(), checkpoint)
    return _ranked(encode(ranking), ranking)


def get_melody(request: pb.GetMelodyRequest, encode: Encode, searcher: Searcher, _: Checkpoint) -> Answer:
    return Answer(encode(searcher.get_melody(request)), searcher.index.generation)


def list_songs(request: pb.ListSongsRequest, encode: Encode, searcher: Searcher, _: Checkpoint) -> Answer:
    return Answer(encode(searcher.list_songs(request)), searcher.index.generation)


def get_recording(
    songs_dir: Path, path: str, start_seconds: float, seconds: float, searcher: Searcher, _: Checkpoint
) -> Answer:
    return Answer(searcher.excerpt(songs_dir, path, start_seconds, seconds), searcher.index.generation)


def open_stream(number: int, config: pb.StreamConfig, searcher: Searcher, _: Checkpoint) -> Answer:
    from humdex.api.stream_session import StreamSession

    _sessions[number] = StreamSession(searcher, config)
    return Answer(b"", searcher.index.generation)


def feed_stream(number: int, audio: bytes | None, encode: Encode, searcher: Searcher, _: Checkpoint) -> Answer:
    return feed(_sessions[number], audio, encode, searcher.index.generation)


def close_stream(number: int, searcher: Searcher, _: Checkpoint) -> Answer:
    _sessions.pop(number, None)
    return Answer(b"", searcher.index.generation)


def feed(session: StreamSession, audio: bytes | None, encode: Encode, generation: str) -> Answer:
    """None ends the audio."""
    if audio is not None:
        return Answer(encode(session.feed(audio)), generation)
    response = session.finish()
    return _ranked(encode(response), response.ranking)


def _ranked(body: bytes, ranking: pb.SearchResponse) -> Answer:
    confidence = ranking.matches[0].confidence if ranking.matches else 0.0
    return Answer(body, ranking.index_generation, ranking.method, confidence)
