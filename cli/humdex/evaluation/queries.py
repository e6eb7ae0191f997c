"""A table of clips and the songs that they hold."""

import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from humdex.indexer.collection.table_file import Row, read_table
from humdex.indexer.errors import IndexerError
from humdex.music.tempo import FASTEST_BPM, SLOWEST_BPM

_ALIASES = {"clip": "query", "answer": "answers", "tempo": "bpm", "tempo bpm": "bpm"}


@dataclass(frozen=True)
class LabelledQuery:
    """`answers` are paths in the collection, any of which is right. None are given for a song that it lacks."""

    name: str
    clip: Path
    answers: frozenset[str]
    tempo_bpm: float | None
    singer: str


def read_queries(table: Path) -> list[LabelledQuery]:
    """Read the columns query (a path from the table's folder), answers (separated by |), and bpm and singer if any."""
    queries = [_query(row, table) for row in read_table(table, ["query", "answers"], aliases=_ALIASES)]
    if not queries:
        raise IndexerError(f"{table} lists no queries. Under a line with query and answers, give a line for each clip.")
    return queries


def _query(row: Row, table: Path) -> LabelledQuery:
    where, name = f"{table}, line {row.line}", row.cells["query"]
    # macOS and other systems compose accents differently.
    spellings = name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    paths = [table.parent / spelling.replace("\\", "/") for spelling in spellings]
    clip = next(filter(Path.is_file, paths), None)
    if clip is None:
        raise IndexerError(f"{where}: there is no clip {paths[0]}." if name else f"{where}: the query is missing.")
    answers = frozenset(filter(None, map(str.strip, row.cells["answers"].split("|"))))
    return LabelledQuery(name, clip, answers, _tempo(row.cells.get("bpm", ""), where), row.cells.get("singer", ""))


def _tempo(written: str, where: str) -> float | None:
    if written.lower() in ("", "-", "na", "n/a", "#n/a", "nan", "null", "none"):
        return None
    # No tempo reaches a thousand, so a comma can only be a decimal one.
    number = re.fullmatch(r"(\d+(?:[.,]\d*)?(?:e[+-]?\d+)?)\s*(?:bpm)?", written, re.IGNORECASE)
    tempo_bpm = float(number[1].replace(",", ".")) if number else math.nan
    if not SLOWEST_BPM <= tempo_bpm <= FASTEST_BPM:
        raise IndexerError(
            f"{where}: bpm must be from {SLOWEST_BPM} to {FASTEST_BPM}, "
            f"or empty for free humming, not {written[:40]!r}."
        )
    return tempo_bpm
