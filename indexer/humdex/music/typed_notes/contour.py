"""The Parsons code, such as "*RUURDDD": whether each note after the first goes up, goes down or repeats."""

import re

import numpy as np

from humdex.music.typed_notes.reading import Reading
from humdex.music.typed_notes.spelling import NotesError, quoted

_DIRECTIONS = {"u": 1, "d": -1, "r": 0, "s": 0}


def read_contour(text: str) -> Reading | None:
    """None if the text is something else. With neither * nor U, D and R are a note and a rest."""
    code = re.sub(r"up|down|repeat|same", lambda word: word[0][0], text.lower())
    code = re.sub(r"[\s,;.|/\-\u2010-\u2015\"'()\[\]]", "", code)
    steps = code.removeprefix("*")
    stray = re.search("[^udrs]", steps)
    if code.startswith("*") and stray:
        raise NotesError(f"{quoted(stray[0].upper())} is not a step of a contour: after *, write U, D or R")
    if stray or not (code.startswith("*") or "u" in steps):
        return None
    return Reading.of_contour(np.array([_DIRECTIONS[step] for step in steps], np.int64))
