"""A clone works on the machines that people have."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_autocrlf_changes_no_file(require, tmp_path):
    def checked_out(autocrlf):
        folder = tmp_path / autocrlf
        command = [require("git"), "-c", f"core.autocrlf={autocrlf}", "checkout-index", "--all", f"--prefix={folder}/"]
        subprocess.run(command, cwd=ROOT, check=True)
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    if not (ROOT / ".git").exists():
        pytest.skip("needs a git clone")
    plain, converted = checked_out("false"), checked_out("true")
    assert Path("deploy/entrypoint.sh") in plain
    assert [path for path in plain if plain[path] != converted[path]] == []


POSING_PYTHON = """#!/bin/sh
exec "{real}" -c 'import platform, sys
platform.system, platform.machine, sys.version_info = lambda: "Darwin", lambda: "{machine}", {version}
exec(sys.argv[-1])' "$@"
"""


@pytest.mark.parametrize(
    ("machine", "default", "chosen"),
    [("x86_64", (3, 14), "python3.13"), ("arm64", (3, 14), "python3"), ("arm64", (3, 9), "python3.14")],
)
def test_make_chooses_a_python_that_numba_has_a_wheel_for_on_a_mac(require, tmp_path, machine, default, chosen):
    for name, version in {"python3": default, "python3.14": (3, 14), "python3.13": (3, 13)}.items():
        (tmp_path / name).write_text(POSING_PYTHON.format(real=sys.executable, machine=machine, version=version))
        (tmp_path / name).chmod(0o755)
    venv = tmp_path / "venv"
    command = [require("make"), "--dry-run", f"VENV={venv}", f"{venv}/bin/pip"]
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
    assert f"\n{chosen} -m venv" in subprocess.check_output(command, cwd=ROOT, env=env, text=True)
