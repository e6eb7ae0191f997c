"""An index's songs and passages, as the API's messages."""

import unicodedata
from bisect import bisect_left, bisect_right
from functools import cached_property

from humdex.errors.refusal import Reason, Refusal, check_count, check_range, quoted
from humdex.indexer.index import Index
from humdex.search.limits import QueryLimits
from humdex.search.methods.interface import Hit
from humdex.search.wording import confidence_words
from humdex.v1 import search_pb2 as pb

_DEFAULT_PAGE = 50


class Catalogue:
    def __init__(self, index: Index, limits: QueryLimits) -> None:
        self._songs, self._melodies, self._limits = index.songs, index.melodies, limits
        # Single values are read several times faster through a memoryview than from an array.
        self._song_of, self._first_note = index.melodies.song.data, index.melodies.first_note.data
        notes = index.melodies.notes
        self._onset_seconds, self._duration_seconds = notes.onset_seconds.data, notes.duration_seconds.data
        self._onset_beats, self._duration_beats = notes.onset_beats.data, notes.duration_beats.data

    def describe_hit(self, hit: Hit, match: pb.Match) -> None:
        song = self._song_of[hit.melody]
        self._describe_song(song, match.song)
        query_seconds, song_seconds = hit.query_seconds.tolist(), hit.song_seconds.tolist()
        match.alignment.query_seconds.extend(query_seconds)
        match.alignment.song_seconds.extend(song_seconds)
        match.melody = hit.melody - bisect_left(self._song_of, song, 0, hit.melody)
        match.confidence = hit.confidence
        match.confidence_words = confidence_words(hit.confidence)
        match.distance = hit.distance
        match.key_shift_semitones = hit.key_shift_semitones
        match.start_seconds, match.end_seconds = max(0, song_seconds[0]), song_seconds[-1]
        if query_seconds[-1] > query_seconds[0]:
            match.tempo_ratio = ratio = (song_seconds[-1] - song_seconds[0]) / (query_seconds[-1] - query_seconds[0])
            match.tempo_bpm = ratio * self._song_bpm(hit.melody, song_seconds[0], song_seconds[-1])

    def _song_bpm(self, melody: int, start_seconds: float, end_seconds: float) -> float:
        """The song's mean tempo over the notes of a passage."""
        begin, end = self._first_note[melody], self._first_note[melody + 1]
        first = bisect_right(self._onset_seconds, start_seconds, begin + 1, end) - 1
        last = bisect_right(self._onset_seconds, end_seconds, first + 1, end) - 1
        beats = self._onset_beats[last] + self._duration_beats[last] - self._onset_beats[first]
        seconds = self._onset_seconds[last] + self._duration_seconds[last] - self._onset_seconds[first]
        return 60 * beats / seconds if seconds else 0.0

    def _describe_song(self, number: int, message: pb.Song) -> None:
        song = self._songs[number]
        message.path, message.title = song.path, song.title
        message.artist, message.link, message.id = song.artist, song.link, song.id
        if song.other_paths:
            message.other_paths.extend(song.other_paths)

    def get_melody(self, request: pb.GetMelodyRequest) -> pb.GetMelodyResponse:
        song = self._song_at_path.get(request.path)
        if song is None:
            raise Refusal(Reason.SONG_NOT_FOUND, f"the collection has no song with the path {quoted(request.path)}")
        first, end = bisect_left(self._song_of, song), bisect_right(self._song_of, song)
        check_range("melody", request.melody, 0, end - first - 1)
        melody = self._melodies[first + request.melody]
        response = pb.GetMelodyResponse()
        self._describe_song(song, response.song)
        for semitones, onset, duration in zip(
            melody.semitones.tolist(), melody.onset_seconds.tolist(), melody.duration_seconds.tolist(), strict=True
        ):
            response.notes.add(semitones=semitones, onset_seconds=onset, duration_seconds=duration)
        return response

    def list_songs(self, request: pb.ListSongsRequest) -> pb.ListSongsResponse:
        check_range("limit", request.limit, 0, self._limits.listed_songs)
        check_range("offset", request.offset, 0, 2**31 - 1)
        check_count(len(request.filter), 1000, "characters in its filter")
        kept = self._by_title
        for word in set(_folded(request.filter).split()):
            kept = [entry for entry in kept if word in entry[0]]
        response = pb.ListSongsResponse(total=len(kept))
        for _, song in kept[request.offset : request.offset + (request.limit or _DEFAULT_PAGE)]:
            self._describe_song(song, response.songs.add())
        return response

    # Made on first use, because a server that only searches needs neither.
    @cached_property
    def _song_at_path(self) -> dict[str, int]:
        return {path: number for number, song in enumerate(self._songs) for path in (song.path, *song.other_paths)}

    @cached_property
    def _by_title(self) -> list[tuple[str, int]]:
        return sorted(
            (_folded(f"{song.title}\n{song.artist}\n{song.path}"), number) for number, song in enumerate(self._songs)
        )


def _folded(text: str) -> str:
    """Without case or accents, so that "frere" finds "Frère"."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text).casefold().replace("\u2019", "'")
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
