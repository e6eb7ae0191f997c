"""Numbers in MusicXML."""

_LARGEST = 1e9


def number(text: str | None, default: float = 0.0) -> float:
    """`default` stands in for one that is missing or absurd."""
    try:
        value = float(text or "")
    except ValueError:
        return default
    return value if abs(value) < _LARGEST else default
