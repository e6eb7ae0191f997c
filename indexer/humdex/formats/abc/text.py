"""ABC's text: the escapes for accents, and the syllables of a `w:` line."""

import html
import re
import unicodedata

_ACCENTS = {
    **{"`": "\u0300", "'": "\u0301", "^": "\u0302", "~": "\u0303", '"': "\u0308", "=": "\u0304", ".": "\u0307"},
    **{"c": "\u0327", ",": "\u0327", "u": "\u0306", "v": "\u030c", "H": "\u030b", ";": "\u0328", "o": "\u030a"},
}
_LETTERS = {
    **{"ss": "ß", "AE": "Æ", "ae": "æ", "OE": "Œ", "oe": "œ", "AA": "Å", "aa": "å", "/O": "Ø", "/o": "ø"},
    **{"DH": "Ð", "dh": "ð", "TH": "Þ", "th": "þ", "/L": "Ł", "/l": "ł"},
}
_ESCAPE = re.compile(
    rf"\\(?:u(?P<code>[0-9a-fA-F]{{4}})|(?P<letter>{'|'.join(_LETTERS)})"
    rf"|(?P<accent>[{re.escape(''.join(_ACCENTS))}])(?P<base>[A-Za-z])|(?P<plain>[\\%&]))"
    r"|(?P<entity>&#?\w{1,8};)|\$[0-4]"
)
_WITHIN_WORD = re.compile(r"(?<![ _*|])[ _*|]*(?<!\\)-[ _*|-]*")


def plain_text(written: str) -> str:
    return unicodedata.normalize("NFC", _ESCAPE.sub(_unescaped, written))


def sung_text(line: str) -> str:
    """Ends in a space, unless its last word goes on in the next line."""
    text = _WITHIN_WORD.sub("", plain_text(line).removesuffix("\\") + " ")
    return re.sub(r"[~_*|]", " ", text).replace("\\-", "-")


def _unescaped(escape: re.Match[str]) -> str:
    if escape["code"]:
        return html.unescape(f"&#x{escape['code']};")  # which replaces what is no character
    if escape["accent"]:
        return escape["base"] + _ACCENTS[escape["accent"]]
    return _LETTERS.get(escape["letter"]) or escape["plain"] or html.unescape(escape["entity"] or "")
