"""Bytes of unstated encoding as text."""

import codecs
import re
from contextlib import suppress

import chardet

from humdex.errors import HumdexError

OPENING_BYTES = 64 << 10  # enough of a file to tell its format
_EVIDENCE_BYTES = 16 << 10

# A title is too short to tell more encodings apart than these.
_GUESSABLE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp932", "gb18030", "big5hkscs", "cp949")
# Cyrillic is offered only for a run of its letters, or "Déjà vu" would be taken for it.
_CYRILLIC_RUN = re.compile(rb"[\xc0-\xff]{3}")
# Files said to be in these encodings mostly come from Windows, which extends them.
_AS_WRITTEN = {"shift_jis": "cp932", "gb2312": "gbk", "big5": "cp950", "iso8859-1": "cp1252", "euc_kr": "cp949"}


def encoding_of(raw: bytes, stated: str | None = None) -> str:
    """Unicode shows itself. For anything else the user's word counts before a guess."""
    guessable = (*_GUESSABLE, "cp1251") if _CYRILLIC_RUN.search(raw) else _GUESSABLE
    # What chardet cannot place is mostly Shift-JIS, in titles written almost wholly in kana.
    found = chardet.detect(raw, include_encodings=guessable, no_match_encoding="cp932", max_bytes=len(raw) + 1)
    guess = found["encoding"] or "cp1252"
    return stated if stated and not guess.lower().startswith("utf") else guess


def decode_text(raw: bytes, stated: str | None = None) -> str:
    return raw.decode() if raw.isascii() and b"\0" not in raw else raw.decode(encoding_of(raw, stated), "replace")


def decode_document(raw: bytes, stated: str | None) -> str:
    """For text that is mostly notes or markup, which say nothing of its encoding and would drown what does."""
    if b"\0" in raw[:100]:
        return raw.decode(encoding_of(raw[:_EVIDENCE_BYTES], stated), "replace")
    with suppress(UnicodeDecodeError):
        return raw.decode("utf-8-sig")
    evidence = b"\n".join(line for line in raw.splitlines() if not line.isascii())
    return raw.decode(stated or encoding_of(evidence[:_EVIDENCE_BYTES]), "replace")


def opening_text(data: bytes) -> str:
    """The start of a file, right in its ASCII characters only."""
    opening = data[:OPENING_BYTES]
    if opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return opening.decode("utf-16", "replace")
    return opening.removeprefix(codecs.BOM_UTF8).decode("latin-1")  # every query is asked, and UTF-8 is slow on audio


def declared_encoding(declaration: re.Pattern[bytes], data: bytes) -> str | None:
    """The encoding that a file names in the pattern's group. Unicode shows itself, and is often claimed falsely."""
    found = declaration.search(data[:OPENING_BYTES])
    with suppress(HumdexError):
        codec = checked_encoding(found[1].decode()) if found else None
        return codec if codec and re.match("cp|iso|mac|koi|gb|big|euc|shift", codec) else None
    return None


def checked_encoding(name: str) -> str | None:
    """The codec for a name that the user gave, or None for "auto"."""
    if name.lower() == "auto":
        return None
    try:
        b"\xe9 ".decode(name, "replace")
    except (LookupError, ValueError):
        raise HumdexError(f'"{name}" is not an encoding. Try shift_jis, gbk, big5, latin-1 or auto.') from None
    codec = codecs.lookup(name).name
    return _AS_WRITTEN.get(codec, codec)
