"""Fixtures that every area shares. The folders are made once a run: copy one before changing it.

The product is imported inside the fixtures, so that a test loads only what it uses.
"""

import functools
import os
import shutil
import subprocess
import sysconfig

import pytest
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# A developer's own settings must not reach the tests.
for variable in [name for name in os.environ if name.startswith("HUMDEX_")]:
    del os.environ[variable]


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="end with a failure if any test was skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--fail-on-skip") and reporter.stats.get("skipped"):
        reporter.write_line("\nFailing because tests were skipped.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def tunes():
    """The demo's tunes, by name."""
    from humdex.demo.tunes import demo_tunes

    return demo_tunes()


@pytest.fixture(scope="session")
def demo_songs(tmp_path_factory):
    """A folder with NAME.mid for each tune, and songs.csv."""
    from humdex.demo.tunes import write_songs

    folder = tmp_path_factory.mktemp("demo") / "songs"
    write_songs(folder)
    return folder


@pytest.fixture(scope="session")
def demo_index(demo_songs):
    from humdex.indexer.build import build_index

    folder = demo_songs.with_name("index")
    build_index(demo_songs, folder)
    return folder


@pytest.fixture(scope="session")
def server(demo_index):
    """A gRPC server on the demo's index, at `server.address`."""
    from humdex.server.serving import private_server

    with private_server(demo_index) as running:
        yield running


@pytest.fixture(scope="session")
def hum(tunes, tmp_path_factory):
    """`hum("ode-to-joy", seed=1)` is the path of a WAV file. The options are those of `generate_hum`."""
    from humdex.demo.generated_hum import HUM_RATE_HZ, generate_hum, wav_bytes

    @functools.cache
    def hum(name, **options):
        path = tmp_path_factory.mktemp("hum") / f"{name}.wav"
        samples = generate_hum(tunes[name].melody, **options)
        path.write_bytes(wav_bytes(samples, options.get("sample_rate_hz", HUM_RATE_HZ)))
        return path

    return hum


@pytest.fixture(scope="session")
def require():
    """`require("nginx")` is that program's path. Without it the test is skipped, or fails when CI is set."""

    def require(*programs):
        if missing := [program for program in programs if not shutil.which(program)]:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {' and '.join(missing)} on PATH")
        return shutil.which(programs[0])

    return require


@pytest.fixture(scope="session")
def humdex_program():
    """The path of the installed `humdex` command."""
    return shutil.which("humdex", path=sysconfig.get_path("scripts"))


@pytest.fixture(scope="session")
def run_humdex(humdex_program):
    """Runs the real command to its end. `env` adds to the environment."""

    def run_humdex(*arguments, env=None, input="", cwd=None, timeout=180):
        return subprocess.run(
            [humdex_program, *map(str, arguments)],
            env={**os.environ, "PYTHONUTF8": "1", **(env or {})},
            input=input,
            cwd=cwd,
            timeout=timeout,
            capture_output=True,
            encoding="utf-8",
        )

    return run_humdex


@pytest.fixture(scope="session")
def karaoke_index(tmp_path_factory):
    """The index of `tests.search.karaoke.FILES`."""
    from humdex.indexer.build import build_index
    from tests.formats.midi_bytes import write_files
    from tests.search.karaoke import FILES

    folder = tmp_path_factory.mktemp("karaoke")
    build_index(write_files(folder / "songs", FILES), folder / "index")
    return folder / "index"
