"""Text about who made a song or its file."""

import re

_MAX_NAME_CHARACTERS = 200
_MAKING = (
    r"seq[\w']*|generated|created|arr(?:\.|ang\w*)?|transcri\w+|exported|converted|produced|midi|kar(?:aok\w*|'ed)?"
    r"|s[iy]nch?r\w*|lyrics?|words|text|music|written|composed|performed|entered|edited"
)
_CREDIT = re.compile(
    r"https?:|www\.|\w@\w+\.\w|©|\(c\)|copyright|rights reserved|\bkaraoke\b"
    rf"|^\W*(?:\w+\W+){{0,2}}(?:{_MAKING})(?: file| added)? ?(?:by\b|:)",
    re.IGNORECASE,
)
# As in "Words: A. Poet. Music: A. Composer" and "Words and music by A. Writer".
_COMPOSER = re.compile(
    r"\b(?:music(?: (?:and|&) \w+)?|composed|composer|performed|artist) ?(?::|by\b:?)(.+?)"
    r"(?=\s\w+:|\b(?:words|lyrics|arr\w*\.?) by\b|$)",
    re.IGNORECASE,
)
_REMARK = re.compile(r"\([^()]*\bby\b[^()]*\)?|^by\b", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\W*(?:composer(?: / arranger)?|unknown|artist|music21)?\W*", re.IGNORECASE)


def is_credit(text: str) -> bool:
    return bool(_CREDIT.search(text))


def person_in(text: str) -> str:
    """The composer or artist that a field names, or "" if it holds only a notice or the maker of the file."""
    text = " ".join("".join(each if each.isprintable() else " " for each in text[:1000]).split())
    if named := _COMPOSER.search(text):
        text = named[1]
    text = _REMARK.sub("", text).strip(" ,;<>*")
    return "" if is_credit(text) or _PLACEHOLDER.fullmatch(text) else text[:_MAX_NAME_CHARACTERS]
