"""A tune book split into its tunes, each with the label that tells it from the others."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from humdex.formats.errors import UnusableFile

MAX_TUNES = 50_000

FIELD = re.compile(r"([A-Za-z+]):(?![|:])\s*(.*)")
_COMMENT = re.compile(r"(?<!\\)%.*")
_DIRECTIVE = re.compile(r"%%(?=MIDI|propagate-accidentals)")  # the others are about print
_TYPESET_TEXT = re.compile(r"%%(begin|end)(?:text|ps|svg|ml)")
_FILE_HEADER_FIELDS = ("C:", "I:", "L:", "M:")
_MOST_FILE_HEADER_FIELDS = 32
_QUOTED = re.compile(r'"[^"]*"|![^!]*!|\[[A-Za-z]:[^\[\]]*\]')
_PROSE = re.compile(r"[h-tw][a-z]|[a-z][h-tw]")  # these letters are not notes


class Tune(NamedTuple):
    """`lines` has no comments, starts with the fields of the file's header, and has directives as `I:` fields."""

    label: str
    lines: list[str]


def tunes_of(text: str) -> list[Tune]:
    """The standard ends a tune at an empty line. People leave them inside tunes too, so only prose is dropped."""
    file_header: list[str] = []
    tunes: list[list[str]] = []
    has_key = False
    for paragraph in _paragraphs(text):
        fields = {line[0] for line in paragraph if FIELD.match(line)}
        lacks_number = "X" not in fields and "K" in fields and (not tunes or (has_key and "T" in fields))
        if lacks_number or (not tunes and "T" in fields and "X" not in fields):
            tunes.append(["X:"])
        is_in_tune = lacks_number
        for line in paragraph:
            if line.startswith("X:"):
                tunes.append([line])
                is_in_tune, has_key = True, False
            elif not tunes:
                file_header += [line] if line.startswith(_FILE_HEADER_FIELDS) else []
            elif is_in_tune or FIELD.match(line) or is_music(line):
                tunes[-1].append(line)
                has_key = has_key or line.startswith("K:")
        if len(tunes) > MAX_TUNES:
            raise UnusableFile(f"more than {MAX_TUNES:,} tunes")
    shared = [line[:200] for line in file_header[-_MOST_FILE_HEADER_FIELDS:]]
    labels = _labels([lines[0] for lines in tunes])
    return [Tune(label, shared + lines) for label, lines in zip(labels, tunes, strict=True)]


def is_music(line: str) -> bool:
    return "|" in line and not _PROSE.search(_QUOTED.sub("", line))


def _paragraphs(text: str) -> Iterator[list[str]]:
    return ([line for line in lines if line] for is_gap, lines in groupby(_lines(text), _is_gap) if not is_gap)


def _is_gap(line: str | None) -> bool:
    return line is None


def _lines(text: str) -> Iterator[str | None]:
    """None for an empty line. A line that holds only a comment is not one."""
    is_typeset_text = False
    for written in re.split(r"\r{0,2}\n|\r", text):
        line = written.strip().lstrip("\ufeff")  # joined files keep their byte order marks
        if edge := _TYPESET_TEXT.match(line):
            is_typeset_text = edge[1] == "begin"
        elif line.startswith("X:") or not is_typeset_text:
            is_typeset_text = False
            field = "I:" + line[2:] if _DIRECTIVE.match(line) else line
            yield _COMMENT.sub("", field).rstrip() if line else None


def _labels(number_fields: list[str]) -> list[str]:
    """A tune's number, or its place if it has none. Tunes added at the end of a book change no earlier number."""
    numbers = [found[1] if (found := re.match(r"X:\s*0*(\w[\w.-]{0,19})", field)) else "" for field in number_fields]
    taken, seen, labels = set(numbers), Counter[str](), []
    for place, number in enumerate(numbers, start=1):
        seen[number] += 1
        if not number:
            labels.append(f"~{place}" if str(place) in taken else str(place))
        else:
            labels.append(number if seen[number] == 1 else f"{number}~{seen[number]}")
    return labels
