"""Runs the examples of docs/api.md as they are written, and holds the docs' lists to the code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from humdex.cli.serve import command
from humdex.errors.refusal import Kind, Reason
from humdex.server.serving import private_server
from humdex.server.settings import Settings

ROOT = Path(__file__).parents[2]
API, OPERATIONS = ((ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "operations.md"))
PROTO = ROOT / "protos/humdex/v1/search.proto"
NODE_MODULES = Path(__file__).parent / "node" / "node_modules"


@pytest.fixture(scope="module")
def guarded(demo_index):
    with private_server(demo_index, Settings(port=0, http_port=0, metrics_port=0, token="sesame")) as server:
        yield server


@pytest.fixture
def run_example(guarded, hum, tmp_path):
    shutil.copy(hum("ode-to-joy"), tmp_path / "hum.wav")
    shutil.copy(PROTO, tmp_path)

    def run_example(heading, *interpreter, page=API, token="sesame"):
        code = re.search(rf"# {heading}\n.*?```\w+\n(.*?)```", page, re.DOTALL)[1]
        code = code.replace("127.0.0.1:50051", guarded.address)
        code = code.replace("127.0.0.1:8080", guarded.url.removeprefix("http://"))
        env = {**os.environ, "HUMDEX_TOKEN": token, "NODE_PATH": str(NODE_MODULES), "no_proxy": "127.0.0.1"}
        result = subprocess.run([*interpreter, code], cwd=tmp_path, env=env, capture_output=True, timeout=60)
        return (result.stderr if result.returncode else result.stdout).decode(errors="replace")

    return run_example


def test_python(run_example):
    assert run_example("Python", sys.executable, "-c").startswith("Ode to Joy: ")


def test_node_needs_only_the_proto_file(run_example, require):
    node = require("node")
    if not NODE_MODULES.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs: npm ci --prefix tests/server/node")
    assert run_example("Node", node, "-e").startswith("Ode to Joy: ")
    assert "UNAUTHENTICATED" in run_example("Node", node, "-e", token="wrong")


@pytest.mark.parametrize("program", ["grpcurl", "curl"])
def test_command_line_tools(run_example, require, program):
    assert '"ode-to-joy.mid"' in run_example(program, require("sh", program), "-c")


def test_health_with_grpcurl(run_example, require):
    assert '"SERVING"' in run_example("Health and stopping", require("sh", "grpcurl"), "-c", page=OPERATIONS)


def test_every_reason_is_documented():
    assert [reason for reason in Reason if f"`{reason.name}`" not in API] == []
    over_grpc = [reason for reason in Reason if reason.kind is not Kind.PERMISSION_DENIED]
    assert [reason for reason in over_grpc if reason.name not in PROTO.read_text("utf-8")] == []


def test_every_option_and_metric_is_documented(guarded):
    names = [option.opts[0] for option in command.params[1:]]
    names += [family.name for family in guarded.service.metrics.registry.collect() if family.name.startswith("humdex")]
    assert [name for name in names if f"`{name}" not in OPERATIONS] == []
