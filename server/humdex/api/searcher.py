"""The API's single-answer calls, on one generation of an index."""

from pathlib import Path

from humdex.api.request_query import query_of
from humdex.api.responses import search_response, write_song
from humdex.errors.cancellation import Checkpoint, carry_on
from humdex.errors.refusal import Reason, Refusal, quoted
from humdex.indexer.index import Index
from humdex.indexer.recording_excerpts import excerpt
from humdex.search.engine import Engine
from humdex.search.limits import QueryLimits
from humdex.search.selection import Selection
from humdex.v1 import search_pb2 as pb


class Searcher:
    """Speaks the API's messages and raises Refusal. Many threads may call it at once."""

    def __init__(self, index: Index, limits: QueryLimits | None = None) -> None:
        self.index = index
        self.engine = Engine(index, limits or QueryLimits())
        self.methods = self.engine.methods

    def warm_up(self) -> None:
        self.engine.warm_up()

    def engine_for(self, request: pb.SearchRequest | pb.StreamConfig) -> tuple[Engine, Selection]:
        selection = self.engine.selector.select(request.where, request.folders)
        return self.engine.narrowed(selection, one_per_tune=request.one_per_tune), selection

    def search(self, request: pb.SearchRequest, checkpoint: Checkpoint = carry_on) -> pb.SearchResponse:
        engine, selection = self.engine_for(request)  # these are checked before any audio is decoded
        method, limit = engine.method_and_limit(request.method, request.limit)
        query = query_of(request, self.engine.limits, checkpoint)
        checkpoint()
        return search_response(engine.rank(query, method, limit), self.index.generation, selection)

    def get_melody(self, request: pb.GetMelodyRequest) -> pb.GetMelodyResponse:
        song, melody = self.engine.catalogue.melody(request.path, request.melody)
        response = pb.GetMelodyResponse()
        write_song(song, response.song)
        for semitones, onset, duration in zip(
            melody.semitones.tolist(), melody.onset_seconds.tolist(), melody.duration_seconds.tolist(), strict=True
        ):
            response.notes.add(semitones=semitones, onset_seconds=onset, duration_seconds=duration)
        return response

    def excerpt(
        self, songs_dir: Path, path: str, start_seconds: float, seconds: float, *, links_may_lead_out: bool = False
    ) -> bytes:
        """A passage of one of the index's recordings, as a WAV file."""
        song = self.engine.catalogue.song(path)
        if not (song.is_recording and path in song.paths):
            raise Refusal(Reason.SONG_NOT_FOUND, f"{quoted(path)} is not a recording")
        encoding = self.index.encoding
        return excerpt(
            songs_dir, path, start_seconds, seconds, encoding=encoding, links_may_lead_out=links_may_lead_out
        )

    def list_songs(self, request: pb.ListSongsRequest) -> pb.ListSongsResponse:
        selection = self.engine.selector.select(request.where, request.folders)
        songs, total = self.engine.catalogue.page(request.filter, request.limit, request.offset, selection)
        response = pb.ListSongsResponse(total=total)
        for song, lyrics_line in songs:
            write_song(song, response.songs.add(lyrics_line=lyrics_line))
        return response

    def get_info(self, request: pb.GetInfoRequest) -> pb.GetInfoResponse:
        return pb.GetInfoResponse(
            songs=len(self.index.songs),
            index_generation=self.index.generation,
            methods=list(self.methods),
            columns=[pb.Column(name=name, values=values) for name, values in self.index.lookup.columns.items()],
            folders=self.index.lookup.folders,
        )
