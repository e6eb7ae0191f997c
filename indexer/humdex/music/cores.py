"""How much of the machine this process may use, within a container's limits."""

import sys
from contextlib import suppress
from pathlib import Path

import loky

CORES: int = loky.cpu_count()

_MEMORY_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")  # cgroup 2 and 1


def memory_limit_bytes() -> int:
    for file in _MEMORY_LIMIT_FILES:
        with suppress(OSError, ValueError):  # no container, or "max"
            return int(Path(file).read_text())
    return sys.maxsize
