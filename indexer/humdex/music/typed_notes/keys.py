"""The sharps and flats that a writer may have left out."""

from dataclasses import replace

import numpy as np

from humdex.music.typed_notes.reading import Reading
from humdex.music.typed_notes.spelling import Spelling, key_signature

# Each cost is minus the logarithm of a probability.
_MINOR_COST = 1.0
_RAISED_MINORS = {"harmonic": (0, 0, -1, 0, 0, -1, 0), "melodic": (0, 0, -1, 0, 0, 0, 0)}
_RAISED_MINOR_COST = 2.5
_SIGNATURE_COST, _COST_OF_EACH_SIGN = 2.0, 0.4
_CAREFUL_WRITER_COST = 2.0  # whoever types one sharp or flat has probably typed them all
_MOST_SIGNS = 6


def in_every_key(spelling: Spelling) -> list[Reading]:
    """The notes as written, then in each key that makes another tune of them. Written accidentals always stand."""
    written = Reading.of(spelling)
    unmarked = np.array([note.accidental is None for note in spelling.notes if note.letter is not None])

    def in_key(signature: tuple[int, ...], remark: str, cost: float, *, literal: bool = False) -> Reading:
        return replace(
            written,
            notation=f"{written.notation} {remark}",
            accidentals=np.where(unmarked, np.array(signature)[written.letters], written.accidentals),
            cost=written.cost + cost,
            literal=literal,
        )

    readings = [written]
    if spelling.names_degrees:
        readings.append(in_key(key_signature(-3), "in a minor key", _MINOR_COST, literal=True))
        readings += [
            in_key(signs, f"in a {name} minor key", _RAISED_MINOR_COST) for name, signs in _RAISED_MINORS.items()
        ]
    cost = _SIGNATURE_COST + (0 if unmarked.all() else _CAREFUL_WRITER_COST)
    for signs in range(1, _MOST_SIGNS + 1):
        for sharps, name in ((signs, "sharp"), (-signs, "flat")):
            remark = f"in a key of {signs} {name}{'s' * (signs > 1)}"
            readings.append(in_key(key_signature(sharps), remark, cost + _COST_OF_EACH_SIGN * signs))
    distinct: dict[bytes, Reading] = {}
    for reading in readings:
        distinct.setdefault(np.diff(reading.accidentals).tobytes(), reading)
    return list(distinct.values())
