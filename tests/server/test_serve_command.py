"""The real `humdex serve`, as an operator runs it."""

import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import numba
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from humdex.api.opening import COMPILING_NOTICE, open_searcher
from humdex.api.searcher import Searcher
from humdex.demo.generated_hum import generate_hum
from humdex.server.limits import Limits
from humdex.v1 import search_pb2 as pb
from humdex.v1.search_pb2_grpc import SearchServiceStub
from tests.server.calls import TWINKLE, OpenStream, connect, eventually, pcm_bytes, refused, serve_command

TYPED = pb.SearchRequest(notes_text=TWINKLE)


def test_options_from_the_environment_then_one_log_line_and_one_count_a_request(humdex_program, demo_index):
    env = {**os.environ, "HUMDEX_TOKEN": "sesame\n", "HUMDEX_METRICS_PORT": "0", "HUMDEX_INDEX_DIR": str(demo_index)}
    metadata = [("authorization", "Bearer sesame"), ("x-request-id", 'a "quoted" id')]
    with serve_command(humdex_program, env=env) as (process, address), connect(address) as stub:
        generation = stub.Search(TYPED, metadata=metadata).index_generation
        refused(stub.Search, pb.SearchRequest(notes_text="C4 private"), metadata=metadata)
        refused(stub.Search, TYPED)
        exposed = httpx.get(process.stdout.readline().removeprefix("Metrics: ").strip(), trust_env=False).text
        process.terminate()
        log = process.stderr.read()

    assert [
        (line["outcome"], line["request_id"], line["generation"]) for line in map(json.loads, log.splitlines())
    ] == [
        ("OK", 'a "quoted" id', generation),
        ("BAD_NOTES", 'a "quoted" id', generation),
        ("BAD_TOKEN", "", generation),
    ]
    assert not any(secret in log + exposed for secret in ("sesame", "private", "G4", "twinkle"))
    samples = [sample for family in text_string_to_metric_families(exposed) for sample in family.samples]
    counts = {sample.labels["outcome"]: sample.value for sample in samples if sample.name == "humdex_requests_total"}
    assert counts == {"OK": 1, "BAD_NOTES": 1, "BAD_TOKEN": 1}


if sys.platform != "win32":  # Windows ends a process without a signal.

    @pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
    def test_a_signal_turns_new_calls_away_and_lets_running_ones_finish(humdex_program, demo_index, tunes, stop):
        with (
            serve_command(humdex_program, demo_index, "--http-port", 0) as (process, address),
            connect(address) as stub,
        ):

            def turned_away():
                try:
                    stub.Search(TYPED)
                except grpc.RpcError as error:
                    assert error.code() == grpc.StatusCode.UNAVAILABLE
                    return True

            stream = OpenStream(stub)
            family = psutil.Process(process.pid).children(recursive=True)
            for each in (process, *family):  # as systemd does
                each.send_signal(stop)
            eventually(turned_away)
            stream.send(pcm_bytes(generate_hum(tunes["ode-to-joy"].melody)))
            stream.close()
            assert next(stream.responses).ranking.matches[0].song.path == "ode-to-joy.mid"
            assert process.wait(30) == 0
            assert {json.loads(line)["level"] for line in process.stderr} == {"info"}

    def test_stopping_under_load_cancels_no_call(humdex_program, demo_index):
        answers = []

        def call_until_it_fails(address):
            with grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
                try:
                    while True:
                        answers.append(SearchServiceStub(channel).GetInfo(pb.GetInfoRequest()))
                except grpc.RpcError as error:
                    return error.code()

        quiet = "--log-level", "warning"
        with ThreadPoolExecutor(8) as pool, serve_command(humdex_program, demo_index, *quiet) as (process, address):
            endings = pool.map(call_until_it_fails, [address] * 8)
            eventually(lambda: len(answers) > 100)
            process.terminate()
            assert set(endings) == {grpc.StatusCode.UNAVAILABLE}


def test_a_port_in_use_is_one_line(run_humdex, demo_index, server):
    result = run_humdex("serve", demo_index, "--port", server.address.rpartition(":")[2])
    assert result.returncode == 1
    assert "already in use" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_start_that_compiles_says_so_once(demo_index, server, monkeypatch):
    notices = []
    open_searcher(demo_index, Limits(), notices.append)
    assert notices == []
    monkeypatch.setattr(Searcher, "warm_up", lambda _: [numba.njit(lambda: 1)() for _ in range(2)])
    open_searcher(demo_index, Limits(), notices.append)
    assert notices == [COMPILING_NOTICE]
