"""The signs of a jump, and the words that stand for them."""

import re

SEGNO, CODA, TO_CODA, FINE, DA_CAPO, DAL_SEGNO = "segno", "coda", "to coda", "fine", "da capo", "dal segno"

_WORDS = {
    DA_CAPO: r"(?:d\.? ?c\b|da ?capo).*",
    DAL_SEGNO: r"(?:d\.? ?s\b|dal ?segno).*",
    TO_CODA: r"(?:to|al|da) ?coda\W*",
    CODA: r"coda\W*",
    SEGNO: r"segno",
    FINE: r"fine\W*",
}
_ANY = re.compile("|".join(f"({words})" for words in _WORDS.values()), re.IGNORECASE)


def sign_in(text: str) -> str | None:
    """The sign that a direction such as "D.C. al Fine" gives."""
    found = _ANY.fullmatch(text.strip())
    return list(_WORDS)[found.lastindex - 1] if found and found.lastindex else None
