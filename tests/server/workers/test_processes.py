"""Real worker processes. A test makes one slow by suspending it, and crashes one by killing it."""

import logging
import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bench.speed.processes import has_ended
from humdex.demo.generated_hum import generate_hum
from humdex.errors.cancellation import CallerGone
from humdex.indexer.store.generation import MANIFEST_NAME
from humdex.server import reloading
from humdex.server.limits import Limits
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from humdex.server.workers import jobs, pool, processes
from humdex.server.workers.channel import Channel
from humdex.v1 import search_pb2 as pb
from tests.server.calls import (
    RATE_HZ,
    TWINKLE,
    OpenStream,
    connect,
    eventually,
    open_calls,
    reason_of,
    refused,
    serve_command,
    tenths,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are processes only on Linux")

TYPED = pb.SearchRequest(notes_text=TWINKLE)


@pytest.fixture(scope="module")
def two_workers(demo_index):
    settings = Settings(port=0, http_port=0, metrics_port=0, processes=True, limits=Limits(workers=2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reloading, "_POLL_SECONDS", 0.02)
        with private_server(demo_index, settings) as server:
            yield server


@pytest.fixture
def forking(two_workers):
    """That server and a stub, once its spare workers have ended and one is left."""
    with connect(two_workers.address) as stub:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(pool, "_SPARE_SECONDS", 0)
            eventually(lambda: open_calls(two_workers, "search") == open_calls(two_workers, "stream") == 0)
            eventually(lambda: stub.Search(TYPED, timeout=30) and len(template_of(two_workers).children()) == 1)
        yield two_workers, stub


@pytest.fixture(scope="module")
def pieces(tunes):
    return tenths(generate_hum(tunes["ode-to-joy"].melody, seconds=5))


def template_of(server):
    return psutil.Process(server.service.workers.process_ids()[0])


def workers_of(server):
    return [psutil.Process(pid) for pid in server.service.workers.process_ids()[1:]]


@contextmanager
def suspended(process):
    process.suspend()
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def begin_search(stub, request=TYPED):
    """Returns once the call has been sent to a worker."""
    sent, send = [], Channel.send
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Channel, "send", lambda self, message: (send(self, message), sent.append(message)))
        call = stub.Search.future(request, timeout=30)
        eventually(lambda: any(map(callable, sent)))
    return call


def whole_stream(stub, pieces):
    stream = OpenStream(stub)
    responses = [stream.send(piece) for piece in pieces]
    stream.close()
    return [*responses, *stream.responses]


def assert_alike(responses, others):
    """A kernel that was just compiled may round its last digit otherwise than one that was loaded from the cache."""
    decimal = re.compile(r"(?<=: )-?\d+(?:\.\d+)?(?:e[-+]\d+)?$", re.MULTILINE)
    text, other = ("\n".join(map(str, each)) for each in (responses, others))
    assert decimal.sub("", text) == decimal.sub("", other)
    numbers, other_numbers = (list(map(float, decimal.findall(each))) for each in (text, other))
    assert numbers == pytest.approx(other_numbers, rel=1e-4, abs=1e-5)


def test_processes_answer_and_refuse_as_threads_do(forking, stub, hum, pieces):
    server, forked = forking
    clip = hum("ode-to-joy").read_bytes()
    for rpc, request in [
        ("Search", pb.SearchRequest(audio_file=clip)),
        ("Search", pb.SearchRequest(audio_file=clip, method="ngram")),
        ("GetMelody", pb.GetMelodyRequest(path="ode-to-joy.mid")),
        ("ListSongs", pb.ListSongsRequest(filter="joy")),
        ("GetInfo", pb.GetInfoRequest()),
    ]:
        assert_alike([getattr(forked, rpc)(request)], [getattr(stub, rpc)(request)])
    assert refused(forked.Search, pb.SearchRequest(notes_text="C4 X4")) == ("INVALID_ARGUMENT", "BAD_NOTES")
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        assert http.post("/v1/search", content=clip).json()["matches"][0]["song"]["path"] == "ode-to-joy.mid"
        assert http.post("/v1/search?limit=1", json={"notesText": TWINKLE}).json()["matches"][0]["song"]["title"]
    assert_alike(whole_stream(forked, pieces), whole_stream(stub, pieces))


def test_workers_are_added_for_calls_that_overlap_up_to_the_limit(forking):
    server, stub = forking
    expected = [stub.Search(TYPED) for _ in range(5)][-1]
    (first,) = workers_of(server)
    with suspended(first):
        slow = [begin_search(stub)]
        assert stub.Search(TYPED, timeout=30) == expected
        with suspended(workers_of(server)[1]):
            slow.append(begin_search(stub))
            assert refused(stub.Search, TYPED, timeout=0.3) == ("DEADLINE_EXCEEDED", None)
            assert stub.GetInfo(pb.GetInfoRequest(), timeout=30).songs
    assert [call.result() for call in slow] == [expected] * 2
    assert len(workers_of(server)) == 2


def test_streams_spread_over_workers_and_never_wait_for_a_search(forking, pieces):
    server, stub = forking
    (first,) = workers_of(server)
    with suspended(first):
        slow = begin_search(stub)
        streams = [OpenStream(stub) for _ in range(4)]
        assert len(workers_of(server)) == 3
        for stream in streams:
            assert stream.send(b"".join(pieces)).ranking.matches[0].song.path == "ode-to-joy.mid"
            stream.close()
            assert next(stream.responses).final
    assert slow.result().matches


def test_a_crash_costs_only_the_call_that_was_being_computed(forking, caplog):
    server, stub = forking
    (first,) = workers_of(server)
    with suspended(first):
        lost = begin_search(stub)
        others = [stub.Search.future(TYPED, timeout=30) for _ in range(6)]
        first.kill()
    assert reason_of(lost.exception()) == ("INTERNAL", "INTERNAL")
    assert all(call.result().matches for call in others)
    eventually(lambda: "a worker crashed" in caplog.text)


def test_streams_outlive_their_worker_with_the_same_answers(forking, pieces):
    server, stub = forking
    expected = whole_stream(stub, pieces)
    streams = [OpenStream(stub) for _ in range(3)]
    heard = [[stream.send(piece) for piece in pieces[:25]] for stream in streams]
    for worker in workers_of(server):
        worker.kill()
    eventually(lambda: len(server.service.workers.process_ids()) == 1)
    for stream, responses in zip(streams, heard, strict=True):
        responses += [stream.send(piece) for piece in pieces[25:]]
        stream.close()
        assert [*responses, *stream.responses] == expected


def test_a_killed_template_is_replaced_with_no_failed_call(forking):
    server, stub = forking
    expected, (survivor,) = stub.Search(TYPED), workers_of(server)
    template_of(server).kill()

    def healed():
        assert stub.Search(TYPED, timeout=30) == expected
        return has_ended(survivor)

    eventually(healed)
    assert workers_of(server) == template_of(server).children()


def test_an_abandoned_search_stops_computing(forking, monkeypatch):
    server, stub = forking
    outcomes, receive = [], Channel.receive

    async def watched(self):
        outcomes.append(outcome := await receive(self))
        return outcome

    monkeypatch.setattr(Channel, "receive", watched)
    silence = pb.SearchRequest(pcm={"format": {"sample_rate_hz": RATE_HZ}, "data": bytes(60 * RATE_HZ)})
    with suspended(workers_of(server)[0]):
        begin_search(stub, silence).cancel()
        eventually(lambda: open_calls(server, "search") == 0)
    eventually(lambda: any(isinstance(outcome, CallerGone) for outcome in outcomes))
    assert stub.Search(TYPED).matches


def test_a_fault_in_a_worker_is_logged_and_the_worker_goes_on(forking, monkeypatch, caplog):
    server, stub = forking
    before = workers_of(server)
    monkeypatch.setattr(jobs, "list_songs", divmod)
    with caplog.at_level(logging.ERROR):
        assert refused(stub.ListSongs, pb.ListSongsRequest()) == ("INTERNAL", "INTERNAL")
    assert "TypeError: divmod" in caplog.text
    assert stub.Search(TYPED).matches
    assert workers_of(server) == before


def test_a_worker_shares_the_memory_of_a_template_that_has_no_threads(forking):
    server, _ = forking
    memory = workers_of(server)[0].memory_full_info()
    assert memory.uss < memory.rss / 2
    assert template_of(server).num_threads() == 1


def test_the_process_metrics_cover_every_process(forking):
    server, _ = forking
    least_cpu_seconds = sum(sum(process.cpu_times()[:2]) for process in (psutil.Process(), template_of(server)))
    exposed = text_string_to_metric_families(httpx.get(server.metrics_url, trust_env=False).text)
    values = {sample.name: sample.value for family in exposed for sample in family.samples}
    assert values["process_cpu_seconds_total"] >= least_cpu_seconds
    shares = [psutil.Process(), template_of(server), *workers_of(server)]
    expected_bytes = sum(process.memory_full_info().pss for process in shares)
    assert values["process_resident_memory_bytes"] == pytest.approx(expected_bytes, rel=0.15)


@pytest.mark.parametrize(("limit_mb", "workers"), [(450, 1), (1000, 3), (4000, 16)])
def test_no_more_workers_are_started_than_a_memory_limit_has_room_for(monkeypatch, limit_mb, workers):
    monkeypatch.setattr(processes, "memory_limit_bytes", lambda: limit_mb * 10**6)
    assert processes._as_many_as_fit(16, shared_bytes=400 * 10**6) == workers


def test_the_front_loads_no_search_code_and_leaves_no_orphan(humdex_program, demo_index):
    with serve_command(humdex_program, demo_index, "--http-port", 0) as (process, address), connect(address) as stub:
        stream = OpenStream(stub)
        assert stub.Search(TYPED).matches
        front = psutil.Process(process.pid)
        assert not [each.path for each in front.memory_maps() if "numpy" in each.path]
        family = front.children(recursive=True)
        assert len(family) == 3
        process.kill()
        stream.close()
        eventually(lambda: all(map(has_ended, family)))


@pytest.mark.parametrize("killed", ["front", "template"])
def test_a_kill_while_the_index_loads_leaves_no_orphan_and_no_traceback(humdex_program, tmp_path, killed):
    os.mkfifo(manifest := tmp_path / MANIFEST_NAME)
    command = [humdex_program, "serve", tmp_path, "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as front, manifest.open("w"):
        (template,) = front.children()  # which is now waiting to read the manifest
        (front if killed == "front" else template).kill()
        eventually(lambda: has_ended(template), seconds=10)
        complaint = front.stderr.read()
    assert complaint == "" if killed == "front" else complaint.startswith("Error: a process of the server crashed")
