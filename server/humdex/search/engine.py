"""Answers requests from one generation of an index."""

import faiss
import numpy as np

from humdex.api.catalogue import Catalogue
from humdex.api.request_query import query_of
from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.errors.cancellation import Checkpoint, carry_on
from humdex.errors.refusal import Reason, Refusal, check_range, quoted
from humdex.formats.midi.writer import melody_to_midi
from humdex.indexer.index import Index
from humdex.indexer.windows.soundcompass import CompassParameters, build_windows
from humdex.music.melody import MelodyTable
from humdex.music.typed_notes import parse_notes
from humdex.music.units import hertz_of
from humdex.search.limits import QueryLimits
from humdex.search.methods.registry import METHOD_NAMES, methods_for
from humdex.search.methods.soundcompass.search import SoundCompass
from humdex.search.methods.whistle.note_search import EDIT_DISTANCE, NGRAM, NoteSearch
from humdex.search.query import Query
from humdex.search.wording import advice
from humdex.v1 import search_pb2 as pb

_DEFAULT_MATCHES = 10


class Searcher:
    """Speaks the API's messages and raises Refusal. Many threads may call it at once."""

    def __init__(self, index: Index, limits: QueryLimits | None = None) -> None:
        self.index = index
        self.limits = limits or QueryLimits()
        self.methods = methods_for(index)
        self._catalogue = Catalogue(index, self.limits)

    def search(self, request: pb.SearchRequest, checkpoint: Checkpoint = carry_on) -> pb.SearchResponse:
        method, limit = self.method_and_limit(request)
        query = query_of(request, self.limits, checkpoint)
        checkpoint()
        return self.rank(query, method, limit)

    def method_and_limit(self, request: pb.SearchRequest | pb.StreamConfig) -> tuple[str, int]:
        method = request.method or METHOD_NAMES[0]
        if method not in METHOD_NAMES:
            raise Refusal(Reason.UNKNOWN_METHOD, f"there is no method {quoted(method)}: use {', '.join(METHOD_NAMES)}")
        check_range("limit", request.limit, 0, self.limits.matches)
        return method, request.limit or _DEFAULT_MATCHES

    def rank(self, query: Query, method: str, limit: int) -> pb.SearchResponse:
        faiss.omp_set_num_threads(1)  # FAISS keeps this setting for each thread.
        hits = self.methods[method].rank(query, limit)
        response = pb.SearchResponse(
            index_generation=self.index.generation,
            method=method,
            advice=advice(query, max((hit.confidence for hit in hits), default=0.0)),
        )
        for hit in hits:
            self._catalogue.describe_hit(hit, response.matches.add())
        if query.samples is not None or query.notes is not None:
            response.heard.semitones.extend(query.pitch.semitones.tolist())
            response.heard.frames_per_second = query.pitch.frames_per_second
        return response

    def get_melody(self, request: pb.GetMelodyRequest) -> pb.GetMelodyResponse:
        return self._catalogue.get_melody(request)

    def list_songs(self, request: pb.ListSongsRequest) -> pb.ListSongsResponse:
        return self._catalogue.list_songs(request)

    def get_info(self, request: pb.GetInfoRequest) -> pb.GetInfoResponse:
        return pb.GetInfoResponse(
            songs=len(self.index.songs), index_generation=self.index.generation, methods=METHOD_NAMES
        )

    def warm_up(self) -> None:
        """Sends a scale through every method, so that no caller waits for a kernel to load or compile."""
        scale = parse_notes("C4 D4 E4 F4 G4 F4 E4 D4 " * 3, tempo_bpm=240)
        semitones = np.repeat(scale.semitones, SAMPLE_RATE_HZ // 4)
        phase = np.cumsum(2 * np.pi * hertz_of(semitones) / SAMPLE_RATE_HZ)
        samples = (9000 * np.sin(phase)).astype("<i2")
        pcm = pb.Pcm(format=pb.PcmFormat(sample_rate_hz=SAMPLE_RATE_HZ), data=samples.tobytes())
        query = query_of(pb.SearchRequest(pcm=pcm, tempo_bpm=240), QueryLimits())
        query_of(pb.SearchRequest(midi_file=melody_to_midi(scale)), QueryLimits())
        self.rank(query, "align", _DEFAULT_MATCHES)
        # The others read or derive large tables, which only their users should pay for. One song loads their code.
        song, compass = MelodyTable.of_songs([[scale]]), CompassParameters()
        SoundCompass(song, build_windows(song, compass), compass).rank(query, 1)
        for settings in (EDIT_DISTANCE, NGRAM):
            NoteSearch(song, settings).rank(query, 1)
