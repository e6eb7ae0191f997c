"""Looks up an index's songs: by a hit, by path or by words."""

import unicodedata
from bisect import bisect_left, bisect_right
from functools import cached_property

from humdex.errors.refusal import Reason, Refusal, check_count, check_range, quoted
from humdex.indexer.index import Index
from humdex.indexer.store.catalogue import Song
from humdex.music.melody import Melody
from humdex.search.limits import QueryLimits
from humdex.search.methods.interface import Hit
from humdex.search.results import Match

_DEFAULT_PAGE = 50


class Catalogue:
    def __init__(self, index: Index, limits: QueryLimits) -> None:
        self._songs, self._melodies, self._limits = index.songs, index.melodies, limits
        # Single values are read several times faster through a memoryview than from an array.
        self._song_of, self._first_note = index.melodies.song.data, index.melodies.first_note.data
        notes = index.melodies.notes
        self._onset_seconds, self._duration_seconds = notes.onset_seconds.data, notes.duration_seconds.data
        self._onset_beats, self._duration_beats = notes.onset_beats.data, notes.duration_beats.data

    def match_of(self, hit: Hit) -> Match:
        song = self._song_of[hit.melody]
        start_seconds, end_seconds = hit.song_seconds.item(0), hit.song_seconds.item(-1)
        query_seconds = hit.query_seconds.item(-1) - hit.query_seconds.item(0)
        tempo_ratio = (end_seconds - start_seconds) / query_seconds if query_seconds > 0 else 0.0
        tempo_bpm = tempo_ratio * self._song_bpm(hit.melody, start_seconds, end_seconds)
        melody_of_song = hit.melody - bisect_left(self._song_of, song, 0, hit.melody)
        return Match(hit, self._songs[song], melody_of_song, tempo_ratio, tempo_bpm)

    def _song_bpm(self, melody: int, start_seconds: float, end_seconds: float) -> float:
        """The song's mean tempo over the notes of a passage."""
        begin, end = self._first_note[melody], self._first_note[melody + 1]
        first = bisect_right(self._onset_seconds, start_seconds, begin + 1, end) - 1
        last = bisect_right(self._onset_seconds, end_seconds, first + 1, end) - 1
        beats = self._onset_beats[last] + self._duration_beats[last] - self._onset_beats[first]
        seconds = self._onset_seconds[last] + self._duration_seconds[last] - self._onset_seconds[first]
        return 60 * beats / seconds if seconds else 0.0

    def melody(self, path: str, melody_of_song: int) -> tuple[Song, Melody]:
        song = self._song_at_path.get(path)
        if song is None:
            raise Refusal(Reason.SONG_NOT_FOUND, f"the collection has no song with the path {quoted(path)}")
        first, end = bisect_left(self._song_of, song), bisect_right(self._song_of, song)
        check_range("melody", melody_of_song, 0, end - first - 1)
        return self._songs[song], self._melodies[first + melody_of_song]

    def page(self, words: str, limit: int, offset: int) -> tuple[list[Song], int]:
        """Some of the songs that hold all the words, in order of title, and how many there are in all."""
        check_range("limit", limit, 0, self._limits.listed_songs)
        check_range("offset", offset, 0, 2**31 - 1)
        check_count(len(words), 1000, "characters in its filter")
        kept = self._by_title
        for word in set(_folded(words).split()):
            kept = [entry for entry in kept if word in entry[0]]
        return [self._songs[song] for _, song in kept[offset : offset + (limit or _DEFAULT_PAGE)]], len(kept)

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
