"""Bytes of unstated encoding as text."""

import codecs

import chardet

from humdex.errors import HumdexError

# A title is too short to tell more encodings apart than these.
_GUESSABLE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp932", "gb18030", "big5hkscs")
# Files said to be in these encodings mostly come from Windows, which extends them.
_AS_WRITTEN = {"shift_jis": "cp932", "gb2312": "gbk", "big5": "cp950", "iso8859-1": "cp1252", "euc_kr": "cp949"}


def encoding_of(raw: bytes, stated: str | None = None) -> str:
    """Unicode shows itself. For anything else the user's word counts before a guess."""
    # What chardet cannot place is mostly Shift-JIS, in titles written almost wholly in kana.
    found = chardet.detect(raw, include_encodings=_GUESSABLE, no_match_encoding="cp932", max_bytes=len(raw) + 1)
    guess = found["encoding"] or "cp1252"
    return stated if stated and not guess.lower().startswith("utf") else guess


def decode_text(raw: bytes, stated: str | None = None) -> str:
    return raw.decode() if raw.isascii() and b"\0" not in raw else raw.decode(encoding_of(raw, stated), "replace")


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
