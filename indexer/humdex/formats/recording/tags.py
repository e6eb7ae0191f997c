"""The title, artist and lyrics in a recording's tags."""

import re
from collections.abc import Mapping
from contextlib import suppress

from humdex.formats.lyrics import MAX_LYRICS_CHARACTERS, readable_lines
from humdex.formats.reader import SongInFile
from humdex.formats.text_encoding import decode_text
from humdex.formats.titles import MAX_TITLE_CHARACTERS, tidy

_ARTIST_TAGS = ("artist", "performer", "author", "album_artist", "album artist", "composer")
_LYRICS_TAG = re.compile(r"(?:unsynced ?|wm/)?lyrics(?:-.*)?")
# What rippers write when they know nothing.
_NO_TITLE = re.compile(r"(?:(?:audio ?)?track|piste|pista|titel|traccia)\W*\d+|untitled|unknown(?: title)?", re.I)
_NO_ARTIST = re.compile(r"\W*(?:(?:unknown|various|no)(?: artists?)?|artist|va)\W*", re.I)
_TIMING = re.compile(r"\[[^\]\n]{0,80}\]|<[\d:.]{1,12}>")  # as in "[01:02.50]", "[ar:Name]" and "[Chorus]"
_LEGACY_RUN = re.compile(r"[\x80-\xff]{2}|[\udc80-\udcff]")


def song_in_tags(tags: Mapping[str, str], encoding: str | None) -> SongInFile:
    """The song without its melodies."""

    def name(tag: str, placeholder: re.Pattern[str]) -> str:
        text = tidy(_as_meant(tags.get(tag, "")[: 4 * MAX_TITLE_CHARACTERS], encoding))
        return "" if placeholder.fullmatch(text) else text

    artist = next(filter(None, (name(tag, _NO_ARTIST) for tag in _ARTIST_TAGS)), "")
    lyrics = next((text for tag, text in tags.items() if _LYRICS_TAG.fullmatch(tag)), "")
    lines = _TIMING.sub("", _as_meant(lyrics[: 2 * MAX_LYRICS_CHARACTERS], encoding)).splitlines()
    return SongInFile((), name("title", _NO_TITLE), artist=artist, lyrics=readable_lines(lines))


def _as_meant(text: str, encoding: str | None) -> str:
    """Old taggers wrote in their system's encoding, and called it Latin-1 or nothing at all.

    Real Latin-1 seldom has two accented letters in a row, and other scripts nearly always do.
    """
    if _LEGACY_RUN.search(text):
        with suppress(UnicodeEncodeError):
            return decode_text(text.encode("latin-1", "surrogateescape"), encoding)
        return decode_text(text.encode("utf-8", "surrogateescape"), encoding)
    return text
