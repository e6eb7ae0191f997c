"""The server's log: one JSON object to a line, in which a caller's text cannot pass for anything else."""

import json
import logging
from dataclasses import dataclass
from datetime import UTC, datetime

from humdex.server.errors import origin_of

_LINES_A_MINUTE = 5  # of one warning or fault


@dataclass
class _Tally:
    began: float
    lines: int = 0


class _RepeatFilter(logging.Filter):
    """Keeps a fault that recurs from filling the disk. Its next line says how many were left out."""

    def __init__(self) -> None:
        super().__init__()
        self._tallies: dict[object, _Tally] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        _, error, _ = record.exc_info or (None, None, None)
        fault = record.pathname, record.lineno, origin_of(error) if error else None
        tally = self._tallies.setdefault(fault, _Tally(record.created))
        if not 0 <= record.created - tally.began < 60:
            if tally.lines > _LINES_A_MINUTE:
                record.fields = {**getattr(record, "fields", {}), "repeats_left_out": tally.lines - _LINES_A_MINUTE}
            tally.began, tally.lines = record.created, 0
        tally.lines += 1
        return tally.lines <= _LINES_A_MINUTE


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_to_stderr(level: str) -> None:
    """`level` applies to humdex's own lines. Libraries give only their warnings and errors."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    handler.addFilter(_RepeatFilter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("humdex").setLevel(level.upper())
