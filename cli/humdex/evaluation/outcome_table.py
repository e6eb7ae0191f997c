"""Each query's outcome as a row that a spreadsheet can open safely."""

import csv
import math
import re
from collections.abc import Iterable
from pathlib import Path

from humdex.evaluation.run import Outcome

COLUMNS = "query", "answers", "bpm", "singer", "rank", "first_path", "first_title", "confidence", "ms", "refusal"

# A spreadsheet set to another separator starts a cell at any of these, whatever the quotes say.
_FORMULA_START = re.compile(r'(^|[,;\t\r\n])(?=[ "]*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20])')


def write_outcomes(file: Path, outcomes: Iterable[Outcome]) -> None:
    """Tab-separated if the name ends in .tsv, and otherwise CSV. The rank is empty where the song was not found."""
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, "excel-tab" if file.suffix.lower() == ".tsv" else "excel")
        writer.writerow(COLUMNS)
        for outcome in outcomes:
            query, first = outcome.query, outcome.first
            cells = (
                query.name,
                "|".join(sorted(query.answers)),
                f"{query.tempo_bpm:g}" if query.tempo_bpm else "",
                query.singer,
                f"{outcome.rank:g}" if outcome.rank < math.inf else "",
                first.song.path,
                first.song.title,
                f"{first.confidence:.3f}" if first.song.path else "",
                f"{outcome.milliseconds:.1f}",
                outcome.refusal,
            )
            writer.writerow(_FORMULA_START.sub(r"\1'", cell) for cell in cells)


def holds_only_outcomes(file: Path) -> bool:
    """Whether writing `file` would replace nothing but an earlier run's rows."""
    if not file.is_file():
        return True
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return tuple(re.findall(r"\w+", stream.readline(1000))) in ((), COLUMNS)
