"""Tables as spreadsheets and editors save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from humdex.formats.text_encoding import decode_text
from humdex.indexer.errors import IndexerError

MAX_TABLE_BYTES = 256 << 20
_DELIMITERS = "\t,;"
_FILE_NAME = re.compile(r"\.[a-z]\w{1,7}(?:[#~]\S+)?\W*$", re.IGNORECASE)


class Row(NamedTuple):
    """`cells` has every column of the header, under its `column_key`. `headings` has each as it was written."""

    line: int
    cells: dict[str, str]
    headings: dict[str, str]


def column_key(heading: str) -> str:
    """The same for "Release year" and "release_year"."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", heading)).strip().lower()


def read_table(
    file: Path, required: Collection[str], *, aliases: Mapping[str, str] | None = None, encoding: str | None = None
) -> list[Row]:
    """The rows under the header, with tabs, commas or semicolons between cells. Raises `IndexerError`."""
    try:
        if file.stat().st_size > MAX_TABLE_BYTES:
            raise IndexerError(f"{file} is larger than {MAX_TABLE_BYTES >> 20} MiB.")
        data = file.read_bytes()
    except OSError as error:
        raise IndexerError(f"Cannot read {file}: {error.strerror}.") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise IndexerError(f"{file} is a spreadsheet workbook. Save it as CSV.")
    text = decode_text(data, encoding).replace("\0", "").rstrip("\x1a")
    if not text.strip():
        return []

    def column_name(cell: str) -> str:
        name = column_key(cell)
        return (aliases or {}).get(name, name)

    # The header is the first line that names the columns: Excel may put `sep=;` above it, and people a heading.
    lines = io.StringIO(text, newline="").readlines()
    for header_line, line in enumerate(lines[:20], 1):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            headings = next(csv.reader([line[:9999]], delimiter=delimiter, skipinitialspace=True))
            header = [column_name(cell) for cell in headings]
            if set(required) <= set(header):
                written = dict(zip(header, headings, strict=True))
                rows = _rows(file, header, lines[header_line:], header_line, delimiter, required)
                return [Row(number, cells, written) for number, cells in rows]
    raise IndexerError(f"{file} needs a first line that names its columns, among them: {', '.join(required)}.")


def _rows(
    file: Path, header: list[str], lines: list[str], header_line: int, delimiter: str, required: Collection[str]
) -> list[tuple[int, dict[str, str]]]:
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise IndexerError(f"{file} has two columns for {repeated[0]!r}.")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], header_line + 1
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            spanned = lines[line - header_line - 1 : reader.line_num]
            if len(spanned) > 1 and any(_are_rows(spanned, delimiter, header.index(name)) for name in required):
                raise IndexerError(
                    f"{file}, line {line}: a cell's quotes do not pair up, so it runs on to line "
                    f"{header_line + reader.line_num}. Close the quote, or remove it."
                )
            if any(cells[len(header) :]):
                raise IndexerError(
                    f"{file}, line {line}: more cells than the header. Quote any cell that holds {delimiter!r}."
                )
            if any(cells):
                rows.append((line, dict(zip(header, cells + [""] * len(header), strict=False))))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise IndexerError(
            f"{file}, line {line}: a cell's quotes do not pair up, or it is too long ({error})."
        ) from None
    return rows


def _are_rows(lines: list[str], delimiter: str, column: int) -> bool:
    """A quoted cell may hold line breaks. But lines that each name a file are rows that a stray quote has joined."""
    cells = [cell for line in lines for cell in line.split(delimiter)[column : column + 1]]
    return sum(bool(_FILE_NAME.search(cell[-100:])) for cell in cells) > 1
