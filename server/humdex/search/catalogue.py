"""Looks up an index's songs: by a hit, by path or by words."""

from bisect import bisect_left, bisect_right

import numpy as np

from humdex.errors.refusal import Reason, Refusal, check_count, check_range, quoted
from humdex.indexer.index import Index
from humdex.indexer.lookup.tables import path_label
from humdex.indexer.store.catalogue import Song, lyrics_lines
from humdex.music.melody import Melody
from humdex.search.limits import QueryLimits
from humdex.search.methods.interface import Hit
from humdex.search.results import Listed, Match
from humdex.search.selection import EVERY_SONG, Selection
from humdex.search.word_search import Found, Words

_DEFAULT_PAGE = 50


class Catalogue:
    def __init__(self, index: Index, limits: QueryLimits) -> None:
        self._songs, self._melodies, self._limits = index.songs, index.melodies, limits
        self._lyrics, self._lookup = index.lyrics, index.lookup
        # Single values are read several times faster through a memoryview than from an array.
        self._song_of, self._first_note = index.melodies.song.data, index.melodies.first_note.data
        notes = index.melodies.notes
        self._onset_seconds, self._duration_seconds = notes.onset_seconds.data, notes.duration_seconds.data
        self._onset_beats, self._duration_beats = notes.onset_beats.data, notes.duration_beats.data

    def match_of(self, hit: Hit, selection: Selection = EVERY_SONG) -> Match:
        song = self._song_of[hit.melody]
        start_seconds, end_seconds = hit.song_seconds.item(0), hit.song_seconds.item(-1)
        query_seconds = hit.query_seconds.item(-1) - hit.query_seconds.item(0)
        tempo_ratio = (end_seconds - start_seconds) / query_seconds if query_seconds > 0 else 0.0
        shown = selection.shown(self._songs[song])
        tempo_bpm = 0.0 if shown.is_recording else tempo_ratio * self._song_bpm(hit.melody, start_seconds, end_seconds)
        melody_of_song = hit.melody - bisect_left(self._song_of, song, 0, hit.melody)
        return Match(hit, shown, melody_of_song, tempo_ratio, tempo_bpm)

    def _song_bpm(self, melody: int, start_seconds: float, end_seconds: float) -> float:
        """The song's mean tempo over the notes of a passage."""
        begin, end = self._first_note[melody], self._first_note[melody + 1]
        first = bisect_right(self._onset_seconds, start_seconds, begin + 1, end) - 1
        last = bisect_right(self._onset_seconds, end_seconds, first + 1, end) - 1
        beats = self._onset_beats[last] + self._duration_beats[last] - self._onset_beats[first]
        seconds = self._onset_seconds[last] + self._duration_seconds[last] - self._onset_seconds[first]
        return 60 * beats / seconds if seconds else 0.0

    def song(self, path: str) -> Song:
        return self._songs[self._number_of(path)]

    def _number_of(self, path: str) -> int:
        has_path = self._lookup.labels.holding(path_label(path))
        song = int(has_path.argmax())
        if not has_path[song]:
            raise Refusal(Reason.SONG_NOT_FOUND, f"the collection has no song with the path {quoted(path)}")
        return song

    def melody(self, path: str, melody_of_song: int) -> tuple[Song, Melody]:
        song = self._number_of(path)
        first, end = bisect_left(self._song_of, song), bisect_right(self._song_of, song)
        check_range("melody", melody_of_song, 0, end - first - 1)
        return self._songs[song], self._melodies[first + melody_of_song]

    def page(self, text: str, limit: int, offset: int, selection: Selection = EVERY_SONG) -> tuple[list[Listed], int]:
        """Some of the songs that hold the words, best first or else by title, and how many there are in all."""
        check_range("limit", limit, 0, self._limits.listed_songs)
        check_range("offset", offset, 0, 2**31 - 1)
        check_count(len(text), 1000, "characters in its filter")
        allowed = np.ones(len(self._songs), np.bool_) if selection.allowed is None else selection.allowed
        words, by_title = Words(text), self._lookup.by_title
        if text.strip():
            found = words.find(self._lookup, allowed)
        else:
            found = Found(by_title[allowed[by_title]], np.zeros_like(allowed))
        return [
            Listed(
                selection.shown(self._songs[song]),
                words.line_in(lyrics_lines(self._lyrics[song])) if found.by_lyrics[song] else "",
            )
            for song in found.songs[offset : offset + (limit or _DEFAULT_PAGE)].tolist()
        ], len(found.songs)
