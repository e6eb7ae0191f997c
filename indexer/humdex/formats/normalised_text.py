"""Text without what people leave out or vary when they type it."""

import re
import unicodedata

from humdex.formats.lyrics import UNSPACED

_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"})
_APOSTROPHES = "'`\u00b4\u2018\u02bc"
_DOT_IN_INITIALS = re.compile(r"\.(?<=\b[a-z]\.)(?=[a-z]\b)")
_UNSPACED = re.compile(f"[{UNSPACED}]")


def _in_a_word(character: str) -> str:
    if character in _APOSTROPHES:
        return ""
    if _UNSPACED.match(character):
        return f" {character} "
    return character if unicodedata.category(character)[0] in "LNM" else " "


_ASCII_IN_A_WORD = bytes(ord(_in_a_word(chr(code)) or " ") for code in range(128)).ljust(256)


def without_case_or_accents(text: str) -> str:
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.replace("\u00b4", "'")).casefold().translate(_UNACCENTED)
    return unicodedata.normalize("NFC", "".join(letter for letter in letters if not unicodedata.combining(letter)))


def normalised(text: str) -> str:
    """Words with single spaces between them: "Don't, Frère!" gives "dont frere", and "R.E.M." gives "rem".

    In a script that is written with no spaces, each character counts as a word.
    """
    text = _DOT_IN_INITIALS.sub("", without_case_or_accents(text)).replace("&", " and ")
    if text.isascii():
        return " ".join(text.encode().translate(_ASCII_IN_A_WORD, b"'`").decode().split())
    return " ".join("".join(map(_in_a_word, text)).split())
