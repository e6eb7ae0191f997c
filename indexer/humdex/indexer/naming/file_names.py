"""What the name of one file or folder says."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from humdex.formats.normalised_text import normalised
from humdex.formats.text_encoding import decode_text
from humdex.formats.titles import says_something, tidy
from humdex.indexer.collection.sources import path_bytes

_EXTENSION = re.compile(r"\.[a-z]\w{1,7}(?:~\d+)?$", re.IGNORECASE)
# What is added to tell a file from its namesake. The number in "Sonata No.14" or "BWV.30" belongs to the title.
_COPY_MARK = re.compile(r"(?:\.[1-9]\d?| ?\([1-9]\d?\)| - Copy(?: \(\d+\))?| copy(?: \d+)?)$")
_NUMBERED_WORK = re.compile(r"\b(?:no|nr|n|op|vol|pt|kv?|bwv|mvt?)\.\d+$", re.IGNORECASE)
_SLUG = re.compile(r"[a-z']{2,}(?:-[a-z']+)+(?:-\d+)?|[\w']+(?:-[\w']{3,}){3,}(?:-\d+)?")
_TRACK_NUMBER = re.compile(r"((?:\d-)?\d{1,3})(?:[.)]? - |[.)-] ?| )(?=\D)")
_DISC_CODE = re.compile(r"[A-Z]{1,5} ?\d{2,5}(?: ?- ?\d{1,3})? - (?=.+ - )")  # as karaoke discs have: "SC8123-05 - "
_DASH = re.compile(r" (?:--?|[\u2013\u2014]) ")
# After a dash, these say which part or arrangement of the title this is.
_QUALIFIER = re.compile(
    r"\b(?:\d+\w*|[ivx]+|live|remix|mix|reprise|edit|version|instrumental|intro|outro|theme|easy|wip|final|remastered"
    r"|first|second|third|movement|mvt|act|no|allegro|allegretto|andante|adagio|largo|presto|finale)\b ?"
)
_CAPITALISED_WORD = re.compile(r"(?:[A-Z]')?[^\W\d_](?:[^\W\dA-Z_]|'){2,}[!?]?")
_LATIN = re.compile(r"[\x00-\u024f]*")


class FileName(NamedTuple):
    text: str
    words: str  # normalised
    is_readable: bool  # whether a person wrote it out, unlike "tightenu", "SUNDAYGI" or "00123"

    @classmethod
    def of(cls, text: str) -> "FileName":
        is_one_word = bool(_CAPITALISED_WORD.fullmatch(text)) and not text.islower()
        is_written_out = " " in text or is_one_word or not _LATIN.fullmatch(text)
        words = normalised(text)
        # "bwv 828" and "mess 41" number the files of a set.
        is_serial = text[-1:].isdigit() and text.islower() and words.count(" ") < 2
        return cls(text, words, is_written_out and not is_serial and says_something(words))

    def halves(self) -> tuple["FileName", "FileName"] | None:
        """Those of "Artist - Title", or of "Title - Artist"."""
        first, *rest = _DASH.split(self.text, maxsplit=1)
        if not rest or first.count("(") != first.count(")") or not any(map(str.isalpha, first)):
            return None
        second = FileName.of(rest[0])
        is_a_name = says_something(_QUALIFIER.sub("", second.words)) or re.fullmatch(r"\d{4}", second.words)
        return (FileName.of(first), second) if is_a_name else None


def readable_text(name: str, encoding: str | None) -> str:
    """One step of a path."""
    return tidy(unquote(decode_text(path_bytes(name), encoding) if "\\x" in name else name))


def bare_name(file_name: str, encoding: str | None) -> str:
    return readable_text(_EXTENSION.sub("", file_name), encoding)


def stem_of(file_name: str, encoding: str | None) -> str:
    """Without the marks that tell a file from its namesakes."""
    stem = bare_name(file_name, encoding)
    if not _NUMBERED_WORK.search(stem):
        stem = _COPY_MARK.sub("", stem).rstrip() or stem
    if code := _DISC_CODE.match(stem):
        stem = stem[code.end() :]
    return (stem.replace("-", " ") if _SLUG.fullmatch(stem) else stem) or file_name


def without_track_numbers(stems: list[str]) -> list[str] | None:
    """Those of one folder, or None if they are not numbered. A lone "99 Luftballons" has no track number."""
    found = [_TRACK_NUMBER.match(stem) for stem in stems]
    numbers = [number[1] for number in found if number]
    are_in_a_row = len(set(numbers)) >= 3 and 5 * len(numbers) >= 4 * len(stems)
    are_padded = any(len(number) == 2 and number[0] == "0" for number in numbers) and 2 * len(numbers) > len(stems)
    if not (are_in_a_row or are_padded):
        return None
    return [stem[number.end() :] if number else stem for stem, number in zip(stems, found, strict=True)]


def person_key(words: str) -> str:
    """The same for "The Beatles" and "Beatles, The", and for "Elton John" and "John Elton"."""
    return " ".join(sorted(word for word in words.split() if word not in ("the", "and")))
