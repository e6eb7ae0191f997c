"""The cache of compiled kernels may only ever save time."""

import importlib
import os
import random
import subprocess
import sys
from pathlib import Path

import numba
import pytest

PARTS = """
from typing import NamedTuple
import numpy as np
from humdex.music.jit import inlined, kernel

SCALE = 2
OFFSET = 10
TABLE = np.array([100, 200])
UNUSED = 7

class Span(NamedTuple):
    low: int
    high: int

@inlined
def step(x, by=1):
    return x + by

@kernel
def thousands(x):
    return 1000 * step(x)
"""
WHOLE = """
import parts
from parts import SCALE, TABLE, Span, step, thousands
from humdex.music.jit import kernel

@kernel
def total(span):
    return SCALE * step(span.low) + parts.OFFSET + TABLE[1] + thousands(span.high)
"""
ANSWER = 2 * 2 + 10 + 200 + 3000


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A folder with a kernel that depends on another file in every way."""
    (folder := tmp_path / "install").mkdir()
    (folder / "parts.py").write_text(PARTS)
    (folder / "whole.py").write_text(WHOLE)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    return folder


def start():
    """Imports the kernel afresh. Gives its answer, and whether it came from the cache."""
    try:
        whole = importlib.import_module("whole")
        return whole.total(whole.Span(1, 2)), bool(whole.total.stats.cache_hits)
    finally:
        for name in ("whole", "parts"):
            sys.modules.pop(name, None)


def start_process(prelude=""):
    code = f"import whole; {prelude}print(whole.total(whole.Span(1, 2)), bool(whole.total.stats.cache_hits))"
    env = {**os.environ, "PYTHONPATH": sys.path[0], "PYTHONDONTWRITEBYTECODE": "1"}
    result = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    return result.stdout.strip() + result.stderr


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("x + by", "x - by", 0 + 10 + 200 + 1000),
        ("by=1", "by=2", 6 + 10 + 200 + 4000),
        ("1000 *", "2000 *", ANSWER + 3000),
        ("SCALE = 2", "SCALE = 3", ANSWER + 2),
        ("OFFSET = 10", "OFFSET = 11", ANSWER + 1),
        ("200]", "300]", ANSWER + 100),
    ],
    ids=["inlined", "default", "called-kernel", "constant", "attribute", "array"],
)
def test_a_change_in_another_file_takes_effect(install, old, new, answer):
    assert start() == (ANSWER, False)
    edit(install / "parts.py", old, new)
    assert start() == (answer, False)
    assert len(list((install / "__pycache__").iterdir())) == 2  # the stale files are replaced


def test_reordered_fields_of_an_argument_take_effect(install):
    start()
    edit(install / "parts.py", "low: int\n    high: int", "high: int\n    low: int")
    # Within one process, numba knows a named tuple by its name alone.
    assert start_process() == f"{6 + 10 + 200 + 2000} False"


def test_another_process_compiles_nothing_after_changes_that_do_not_reach_the_kernel(install):
    start()
    edit(install / "parts.py", "UNUSED = 7", "UNUSED = 8")
    edit(install / "whole.py", "@kernel", "# a comment\n@kernel")
    assert start_process() == f"{ANSWER} True"


def one_byte_changed(content):
    place = random.Random(0).randrange(len(content) // 4, len(content) // 2)
    return content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[: len(content) // 2], one_byte_changed])
def test_a_damaged_file_is_compiled_again_and_mended(install, damage):
    start()
    for path in (install / "__pycache__").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [(ANSWER, False), (ANSWER, True)]


# The superuser can write anywhere, so these tests put a file where a folder must go, or the reverse.


def test_files_that_can_be_neither_read_nor_replaced_are_passed_over(install):
    start()
    for path in list((install / "__pycache__").iterdir()):
        path.unlink()
        path.mkdir()
    assert [start(), start()] == [(ANSWER, False), (ANSWER, True)]


def test_a_read_only_install_needs_no_home(install):
    (install / "__pycache__").touch()
    Path(os.environ["HOME"]).touch()
    assert start() == (ANSWER, False)


if sys.platform != "win32":
    FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "

    def test_a_full_disk_stops_nothing_and_is_left_no_scraps(install, tmp_path):
        assert start_process(FULL_DISK) == f"{ANSWER} False"
        assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {"parts.py", "whole.py"}
