"""Finds songs by words of their title, artist, path or lyrics."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from humdex.formats.normalised_text import normalised
from humdex.indexer.lookup.tables import LookupTables, searchable
from humdex.indexer.store.texts import Texts
from humdex.music.arrays import Bools, Ints

_MOST_LYRICS_WORDS = 24  # further words tell no songs apart, and each has its cost
_SHORTEST_UNFINISHED_WORD = 2  # a single letter starts too many words of the lyrics to look them all up


class Found(NamedTuple):
    songs: Ints  # best first
    by_lyrics: Bools  # for each song of the index, whether its lyrics gave it its place


class Words:
    """What a person typed. The last word may be unfinished."""

    def __init__(self, text: str) -> None:
        self._phrase = searchable(text.strip())
        # A term is what stands between spaces. "ob-la-di" is a term of three words, which must follow each other.
        terms = [normalised(term) for term in text.split()]
        self._terms = list(filter(None, terms)) or text.split()
        self._sung_words = normalised(text).split()[:_MOST_LYRICS_WORDS]

    def find(self, tables: LookupTables, allowed: Bools) -> Found:
        titles, artists = tables.titles, tables.artists
        in_names_or_path = _holding_each([titles, artists, tables.paths], self._terms, allowed)
        in_names = _holding_each([titles, artists], self._terms, in_names_or_path)
        starts_words = _holding_each([titles, artists], [f" {term}" for term in self._terms], in_names)
        in_title = titles.holding(self._phrase, starts_words)
        title_lengths = np.diff(titles.starts)
        sung, sung_apart = self._in_lyrics(tables, len(allowed))
        ways_best_first = [
            in_title & (title_lengths == len(self._phrase)),
            artists.holding(self._phrase, starts_words) & (np.diff(artists.starts) == len(self._phrase)),
            in_title,
            starts_words,
            sung & allowed,
            in_names,
            in_names_or_path,
            sung_apart & allowed,
        ]
        way = np.full(len(allowed), len(ways_best_first), np.int8)
        for place, found in reversed(list(enumerate(ways_best_first))):
            way[found] = place
        songs = tables.by_title[way[tables.by_title] < len(ways_best_first)]
        by_lyrics = (sung & ~starts_words) | (sung_apart & ~in_names_or_path)
        # Of titles that hold the words, the shortest is nearest to what was typed.
        return Found(songs[np.lexsort((title_lengths[songs] * in_title[songs], way[songs]))], by_lyrics)

    def _in_lyrics(self, tables: LookupTables, songs: int) -> tuple[Bools, Bools]:
        """Which songs have the words in a row, and which have them at all."""
        if not self._sung_words:
            return np.zeros(songs, np.bool_), np.zeros(songs, np.bool_)
        phrase, lyrics = " ".join(self._sung_words), tables.lyrics
        terms = list(dict.fromkeys(" ".join(term.split()[:_MOST_LYRICS_WORDS]) for term in self._terms))
        in_a_row = lyrics.holding([phrase], songs)
        apart = in_a_row if len(self._terms) == 1 else lyrics.holding(terms[:_MOST_LYRICS_WORDS], songs)
        if not in_a_row.any() and len(self._sung_words[-1]) >= _SHORTEST_UNFINISHED_WORD:
            in_a_row = lyrics.holding([phrase], songs, is_unfinished=True)
        return in_a_row, apart

    def line_in(self, lines: Sequence[str]) -> str:
        """The lines that hold the words in a row, or else the one that holds most of them."""
        normalised_lines = [f" {words}" if (words := normalised(line)) else "" for line in lines]
        ends, text = list(accumulate(map(len, normalised_lines))), "".join(normalised_lines) + " "
        phrase = "".join(f" {word}" for word in self._sung_words)
        for ending in (" ", ""):
            if (start := text.find(phrase + ending)) >= 0:
                return " / ".join(lines[bisect_right(ends, start) : bisect_right(ends, start + len(phrase) - 1) + 1])
        letters = [
            sum(len(term) for term in set(self._terms) if f" {term} " in f"{line} ") for line in normalised_lines
        ]
        return lines[letters.index(max(letters))] if any(letters) else ""


def _holding_each(fields: Sequence[Texts], terms: Sequence[str], among: Bools) -> Bools:
    """Which songs have each term in one of the fields. The longest goes first, as it leaves fewest to look at."""
    for term in sorted(set(terms), key=len, reverse=True):
        lacking = among
        for field in fields:
            lacking = lacking & ~field.holding(term.encode(), lacking)
        among = among & ~lacking
        if not among.any():
            break
    return among
