"""Overload, idle callers, cancelled calls and faults."""

import logging
import threading
from contextlib import contextmanager
from pathlib import Path

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from threadpoolctl import threadpool_info

from humdex.audio.tracker import PitchTracker
from humdex.server.limits import Limits
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from humdex.v1 import search_pb2 as pb
from tests.server.calls import RATE_HZ, TWINKLE, OpenStream, connect, eventually, open_calls, pcm_bytes, refused

TYPED = pb.SearchRequest(notes_text=TWINKLE)


@pytest.fixture
def limited(demo_index):
    @contextmanager
    def limited(**limits):
        settings = Settings(port=0, grace_seconds=1, limits=Limits(**limits))
        with private_server(demo_index, settings) as server, connect(server.address) as stub:
            yield server, stub

    return limited


@pytest.fixture
def hold(monkeypatch):
    """Makes the real pitch tracker wait until `release` is set, so that a test decides how long a search takes."""

    def hold():
        release, entered, feed = threading.Event(), [], PitchTracker.feed

        def held(self, samples):
            entered.append(self)
            release.wait(30)
            feed(self, samples)

        monkeypatch.setattr(PitchTracker, "feed", held)
        return release, entered

    return hold


def silence(seconds):
    return pb.SearchRequest(pcm={"format": {"sample_rate_hz": RATE_HZ}, "data": pcm_bytes(np.zeros(seconds * RATE_HZ))})


def test_overload_is_refused_at_once_while_health_still_answers(limited, hold, hum):
    request = pb.SearchRequest(audio_file=hum("ode-to-joy").read_bytes())
    with limited(workers=1, searches=3) as (server, stub), grpc.insecure_channel(server.address) as channel:
        release, _ = hold()
        admitted = [stub.Search.future(request) for _ in range(3)]
        eventually(lambda: open_calls(server, "search") == 3)
        assert refused(stub.Search, TYPED, timeout=10) == ("RESOURCE_EXHAUSTED", "OVERLOADED")
        for name in ("", "humdex.v1.SearchService"):
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name), timeout=10)
            assert answer.status == answer.SERVING
        release.set()
        assert [call.result().matches[0].song.path for call in admitted] == ["ode-to-joy.mid"] * 3
        assert stub.Search(TYPED).matches


def test_abandoned_calls_stop_computing(limited, hold):
    with limited(workers=1) as (server, stub):
        release, entered = hold()
        running = stub.Search.future(silence(120))
        eventually(lambda: entered)
        assert refused(stub.Search, silence(5), timeout=0.3) == ("DEADLINE_EXCEEDED", None)
        running.cancel()
        eventually(lambda: open_calls(server, "search") == 0)
        release.set()
        assert stub.Search(TYPED).matches
        assert len(entered) == 1  # one of the long clip's four pieces, and nothing of the call that waited


def test_open_streams_are_limited_and_leave_room_for_searches(limited):
    with limited(workers=1, searches=1, streams=3) as (server, stub):
        streams = [OpenStream(stub) for _ in range(3)]
        assert refused(OpenStream, stub) == ("RESOURCE_EXHAUSTED", "TOO_MANY_STREAMS")
        assert stub.Search(TYPED, timeout=10).matches
        for stream in streams:
            stream.responses.cancel()
            stream.close()
        eventually(lambda: open_calls(server, "stream") == 0)
        OpenStream(stub).close()


def test_a_stream_that_goes_quiet_is_ended(limited):
    with limited(idle_seconds=0.5) as (_, stub):
        stream = OpenStream(stub)
        assert refused(next, stream.responses) == ("DEADLINE_EXCEEDED", "IDLE")
        stream.close()


def test_a_stream_that_only_trickles_is_ended(limited):
    def trickle(stream):
        while True:
            stream.send(b"")

    with limited(idle_seconds=0.4, clip_seconds=0.1) as (_, stub):
        stream = OpenStream(stub)
        assert refused(trickle, stream) == ("DEADLINE_EXCEEDED", "IDLE")
        stream.close()


def test_a_request_that_never_arrives_gives_up_its_place(limited):
    done = threading.Event()
    with limited(searches=1, upload_seconds=0.3) as (server, _), grpc.insecure_channel(server.address) as channel:
        search = channel.stream_unary("/humdex.v1.SearchService/Search")
        assert refused(search, iter(done.wait, True)) == ("DEADLINE_EXCEEDED", "IDLE")
        done.set()
        assert open_calls(server, "search") == 0


@pytest.mark.parametrize("form", ["audio_file", "pcm"])
def test_a_clip_just_over_the_limit_is_too_large(server, form):
    data = bytes(64 * 2**20 + 1)
    value = data if form == "audio_file" else {"format": {"sample_rate_hz": 192000}, "data": data}
    with connect(server.address) as stub:
        assert refused(stub.Search, pb.SearchRequest(**{form: value})) == ("INVALID_ARGUMENT", "TOO_LARGE")


def test_a_search_computes_on_one_thread(server, monkeypatch, hum):
    method, seen = server.service.workers.searcher.methods["align"], []
    rank = method.rank
    monkeypatch.setattr(method, "rank", lambda *arguments: seen.extend(threadpool_info()) or rank(*arguments))
    with connect(server.address) as stub:
        stub.Search(pb.SearchRequest(audio_file=hum("ode-to-joy").read_bytes()))
    # SciPy, if installed, brings a BLAS that no search calls.
    pools = [pool for pool in seen if not Path(pool["filepath"]).parent.name.startswith("scipy")]
    assert {pool["num_threads"] for pool in pools} == {1}


def test_a_fault_is_logged_and_its_text_kept_from_the_caller(server, monkeypatch, caplog):
    def fail(*_):
        raise OSError("/secret/place is gone")

    monkeypatch.setattr(PitchTracker, "feed", fail)
    with connect(server.address) as stub, caplog.at_level(logging.ERROR), pytest.raises(grpc.RpcError) as caught:
        stub.Search(silence(2))
    assert caught.value.code() == grpc.StatusCode.INTERNAL
    assert "secret" not in str(caught.value) + str(caught.value.trailing_metadata())
    assert "/secret/place" in caplog.text
