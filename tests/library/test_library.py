"""What only Library does. tests/client/test_calls.py holds what it shares with the clients."""

import asyncio
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest

from humdex.api.opening import COMPILING_NOTICE
from humdex.library import ClientError, Library, build_index
from humdex.search.engine import Engine

# A process of its own, because the servers of other tests have set this one's threads.
HOST_PROGRAM = """
import logging, os, signal, sys, threading
import faiss, numba, numpy
from threadpoolctl import threadpool_info

def settings(libraries):
    return (
        {pool["filepath"]: pool["num_threads"] for pool in threadpool_info() if pool["filepath"] in libraries},
        faiss.omp_get_max_threads(),
        dict(os.environ),
        [signal.getsignal(number) for number in signal.Signals],
        (logging.root.level, list(logging.root.handlers), logging.getLogger("humdex").level),
        numpy.geterr(),
        threading.active_count(),
    )

def no_sockets(event, _):
    assert event not in ("socket.bind", "socket.connect"), event

def open_sockets():
    names = [f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd")] if sys.platform == "linux" else []
    return [name for name in names if os.path.exists(name) and os.readlink(name).startswith("socket:")]

sys.addaudithook(no_sockets)
libraries, sockets = {pool["filepath"] for pool in threadpool_info()}, open_sockets()
before = settings(libraries)
from humdex.library import Library, build_index

songs, index, clip = sys.argv[1:]
build_index(songs, index)
assert settings(libraries) == before, ("after building", settings(libraries)[:2], before[:2])
with Library(index) as library:
    for method in library.info().methods:
        assert library.search(clip, method=method, tempo_bpm=200).matches
    assert settings(libraries) == before, (settings(libraries)[:2], before[:2])
    assert open_sockets() == sockets
"""


def test_the_host_keeps_its_settings_and_gets_no_socket(demo_songs, hum, tmp_path):
    threads = {"OMP_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "3"}
    command = [sys.executable, "-c", HOST_PROGRAM, demo_songs, tmp_path / "index", hum("ode-to-joy")]
    result = subprocess.run(command, env=os.environ | threads, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_it_follows_the_index_and_keeps_the_last_good_one(demo_songs, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (songs := tmp_path / "songs").mkdir()
    shutil.copy(demo_songs / "ode-to-joy.mid", songs)
    build_index(songs, "index")
    with Library("index") as library:
        monkeypatch.chdir(songs)
        shutil.copy(demo_songs / "greensleeves.mid", songs)
        assert library.info().songs == 1
        build_index(songs, tmp_path / "index")
        assert library.search(songs / "greensleeves.mid").matches[0].song.path == "greensleeves.mid"
        (tmp_path / "index/humdex-index.json").write_text("{")
        assert library.info().songs == 2
        assert "the old one is kept" in caplog.text


def test_without_a_warm_up_the_call_that_compiles_says_so(demo_index, server, hum, monkeypatch):
    notices, rank = [], Engine.rank
    monkeypatch.setattr(Engine, "warm_up", lambda _: pytest.fail("it warmed up"))
    with Library(demo_index, on_notice=notices.append, warm_up=False) as library:
        assert (library.info().songs > 0, notices) == (True, [])
        monkeypatch.setattr(Engine, "rank", lambda *arguments: numba.njit(lambda: 1)() and rank(*arguments))
        assert [library.search(hum("ode-to-joy")).matches[0].song.path for _ in range(2)] == ["ode-to-joy.mid"] * 2
    assert notices == [COMPILING_NOTICE]


def test_a_folder_with_no_index_is_a_client_error(tmp_path):
    with pytest.raises(ClientError, match="humdex index"):
        Library(tmp_path)


def test_it_works_inside_a_running_loop_and_from_a_hundred_threads(demo_index, hum):
    clips = [hum(name, seconds=5) for name in ("ode-to-joy", "greensleeves")]

    async def notebook_cell():
        with Library(demo_index) as library, ThreadPoolExecutor(100) as threads:
            assert list(threads.map(library.search, clips * 50)) == list(map(library.search, clips)) * 50

    asyncio.run(notebook_cell())
