import gc
import shutil
import subprocess
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from humdex.demo.generated_hum import generate_hum
from humdex.formats.midi.writer import melody_to_midi
from humdex.indexer.build import build_index
from humdex.indexer.index import current_generation
from humdex.indexer.store.generation import MANIFEST_NAME
from humdex.server import reloading
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from humdex.v1 import search_pb2 as pb
from tests.server.calls import TWINKLE, OpenStream, connect, eventually, pcm_bytes, refused, serve_command

TYPED = pb.SearchRequest(notes_text=TWINKLE)


@pytest.fixture
def index_of(tmp_path, tunes, monkeypatch):
    monkeypatch.setattr(reloading, "_POLL_SECONDS", 0.02)
    monkeypatch.setattr(reloading, "_RETRY_SECONDS", 0.02)
    (songs := tmp_path / "songs").mkdir()

    def index_of(*added, folder=tmp_path / "index"):
        for name in added:
            (songs / f"{name}.mid").write_bytes(melody_to_midi(tunes[name].melody))
        build_index(songs, folder)
        return folder

    return index_of


@pytest.mark.parametrize("processes", [False, True])
def test_a_new_index_is_picked_up_with_no_failed_call(index_of, tunes, processes):
    folder = index_of("ode-to-joy", "greensleeves")
    old = current_generation(folder)
    settings = Settings(port=0, processes=processes)
    with private_server(folder, settings) as server, connect(server.address) as stub, ThreadPoolExecutor() as pool:
        stream = OpenStream(stub)
        old_workers = server.service.workers.process_ids()[1:]

        def search_until_it_changes():
            eventually(lambda: stub.Search(TYPED).index_generation != old)
            return stub.Search(TYPED)

        callers = [pool.submit(search_until_it_changes) for _ in range(3)]
        index_of("twinkle-twinkle")
        for caller in callers:
            assert caller.result().matches[0].song.path == "twinkle-twinkle.mid"
            assert caller.result().index_generation == current_generation(folder)

        ranking = stream.send(pcm_bytes(generate_hum(tunes["ode-to-joy"].melody))).ranking
        stream.close()
        assert (ranking.index_generation, ranking.matches[0].song.path) == (old, "ode-to-joy.mid")
        eventually(lambda: not any(map(psutil.pid_exists, old_workers)))


def test_a_replaced_index_is_let_go_without_waiting_for_the_garbage_collector(index_of, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    with private_server(index_of("ode-to-joy", "greensleeves")) as server, connect(server.address) as stub:
        old = weakref.ref(server.service.workers.searcher.index.melodies.song)
        stub.Search(TYPED)
        refused(stub.Search, pb.SearchRequest(audio_file=b"not audio"))
        stream = OpenStream(stub)
        stream.responses.cancel()
        stream.close()
        index_of("twinkle-twinkle")
        eventually(lambda: old() is None, seconds=10)


@pytest.mark.parametrize("processes", [False, True])
def test_the_old_index_answers_until_a_broken_new_one_is_whole(index_of, tmp_path, caplog, processes):
    folder = index_of("ode-to-joy", "greensleeves")
    newer = index_of("twinkle-twinkle", folder=tmp_path / "newer")
    with private_server(folder, Settings(port=0, processes=processes)) as server, connect(server.address) as stub:

        def stale():
            return server.service.metrics.registry.get_sample_value("humdex_index_stale")

        before = stub.Search(TYPED)
        shutil.copy(newer / MANIFEST_NAME, tmp_path)
        (tmp_path / MANIFEST_NAME).replace(folder / MANIFEST_NAME)
        eventually(stale)
        assert stub.Search(TYPED) == before
        assert caplog.text.count("old one is kept") == 1

        shutil.copytree(newer, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST_NAME))
        eventually(lambda: not stale())
        assert stub.Search(TYPED).matches[0].song.path == "twinkle-twinkle.mid"


def test_a_busy_server_answers_correctly_while_a_backup_is_copied_over_its_index(
    index_of, tmp_path, humdex_program, require
):
    older = shutil.copytree(index_of("twinkle-twinkle", "greensleeves"), tmp_path / "older")
    folder = index_of("ode-to-joy")
    same = shutil.copytree(folder, tmp_path / "same")
    answers, done = [], threading.Event()

    def search_until_done(stub):
        while not done.is_set():
            answers.append(stub.Search(TYPED, timeout=30))

    with (
        serve_command(humdex_program, folder, "--log-level", "error") as (_, address),
        connect(address) as stub,
        ThreadPoolExecutor() as pool,
    ):
        before = stub.Search(TYPED)
        callers = [pool.submit(search_until_done, stub) for _ in range(3)]
        try:
            for backup in [same] * 40 + [older]:
                subprocess.run([require("cp"), "-r", f"{backup}/.", folder], check=True)
            eventually(lambda: stub.Search(TYPED).index_generation == current_generation(older))
        finally:
            done.set()
        for caller in callers:
            caller.result()
        after = stub.Search(TYPED)
    assert before.matches[0].song.path == after.matches[0].song.path == "twinkle-twinkle.mid"
    assert answers
    assert all(answer in (before, after) for answer in answers)
