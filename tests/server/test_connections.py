"""Callers who connect and then do nothing, or stop halfway, cost others nothing."""

import json
import logging
import socket
import ssl
import sys
import threading
import time
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import grpc
import httpx
import pytest
import trustme
from websockets.sync.client import connect as connect_web_socket

from humdex.server.limits import Limits
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from humdex.v1 import search_pb2 as pb
from tests.server.calls import (
    TWINKLE,
    OpenStream,
    begin_upload,
    connect,
    dial,
    eventually,
    open_calls,
    reason_of,
    refused,
    serve_command,
)

TYPED = pb.SearchRequest(notes_text=TWINKLE)
SEARCH = "/humdex.v1.SearchService/Search"
CONFIG = json.dumps({"config": {"format": {"sampleRateHz": 16_000}}})
REQUEST = b"GET /v1/info HTTP/1.1\r\nHost: localhost\r\n\r\n"
HTTP2_HELLO = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
EVERY_PORT = {"port": 0, "http_port": 0, "metrics_port": 0}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(demo_index, stack):
    return lambda **settings: stack.enter_context(private_server(demo_index, Settings(**EVERY_PORT, **settings)))


def read_until_closed(connection):
    """Raises TimeoutError if the server keeps the connection."""
    received = b""
    with connection, suppress(ConnectionError, ssl.SSLError):
        while piece := connection.recv(65536):
            received += piece
    return received


def sent(connection, data):
    connection.sendall(data)
    return connection


def web_socket(server):
    return connect_web_socket(server.url.replace("http", "ws") + "/v1/stream", proxy=None)


def stalled_grpc_upload(server, stack):
    done = threading.Event()
    channel = stack.enter_context(grpc.insecure_channel(server.address))
    stack.callback(done.set)
    return channel.stream_unary(SEARCH).future(iter(done.wait, True))


def test_connections_that_ask_for_nothing_are_closed_on_every_port(serve, tls, authority, caplog):
    limits = Limits(idle_seconds=1)
    plain, secure = serve(limits=limits), serve(limits=limits, **tls)
    authority.configure_trust(trusting := ssl.create_default_context())
    silent = [
        *(dial(address) for address in (plain.url, plain.metrics_url, plain.address, secure.url, secure.address)),
        sent(dial(plain.url), REQUEST[:20]),
        sent(dial(plain.address), HTTP2_HELLO),
        sent(dial(secure.url), b"\x16\x03\x01"),
        trusting.wrap_socket(dial(secure.url), server_hostname="127.0.0.1"),
    ]
    kept_alive = sent(dial(plain.url), REQUEST)
    assert kept_alive.recv(12) == b"HTTP/1.1 200"
    no_body = sent(dial(plain.metrics_url), b"POST /metrics HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
    for connection in [*silent, sent(kept_alive, REQUEST[:20]), no_body]:
        read_until_closed(connection)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_connection_that_is_in_use_outlives_the_idle_limit_and_the_cap(serve, stack):
    server = serve(limits=Limits(idle_seconds=1, http_connections=2))
    with web_socket(server) as stream, begin_upload(server, 8) as upload:
        stream.send(CONFIG)
        eventually(lambda: open_calls(server, "search"))
        for _ in range(8):
            time.sleep(0.2)
            upload.sendall(b"x")
            stream.send(bytes(320))
            assert "error" not in json.loads(stream.recv(10))
            stack.enter_context(dial(server.url))
        assert b"UNDECODABLE" in read_until_closed(upload)


def test_an_upload_that_stalls_gets_the_idle_limit(serve):
    server = serve(limits=Limits(idle_seconds=0.3))
    answer = read_until_closed(sent(begin_upload(server, 1000), b"RIFF"))
    assert answer.startswith(b"HTTP/1.1 408") and b'"IDLE"' in answer


def test_a_grpc_upload_whose_sender_is_gone_is_dropped(serve):
    def frame(kind, flags, payload, stream=1):
        return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload

    server = serve(limits=Limits(idle_seconds=0.5))
    fields = {":method": "POST", ":scheme": "http", ":path": SEARCH, ":authority": "localhost", "te": "trailers"}
    fields["content-type"] = "application/grpc"
    head = b"".join(b"\0%c%s%c%s" % (len(k), k.encode(), len(v), v.encode()) for k, v in fields.items())
    settings_seen, four_bytes_of_many = frame(4, 1, b"", stream=0), frame(0, 0, b"\0" + (1000).to_bytes(4) + b"RIFF")
    connection = sent(dial(server.address), HTTP2_HELLO + settings_seen + frame(1, 4, head) + four_bytes_of_many)
    eventually(lambda: open_calls(server, "search") == 1)
    read_until_closed(connection)
    eventually(lambda: open_calls(server, "search") == 0)


def test_stalled_uploads_give_up_their_places_to_other_callers(serve, stack):
    server = serve(limits=Limits(searches=2))
    over_http = stack.enter_context(sent(begin_upload(server, 1000), b"RIFF"))
    eventually(lambda: open_calls(server, "search") == 1)
    over_grpc = stalled_grpc_upload(server, stack)
    eventually(lambda: open_calls(server, "search") == 2)
    with connect(server.address) as stub:
        assert stub.Search(TYPED).matches
    assert over_http.recv(12) == b"HTTP/1.1 429"
    stack.enter_context(begin_upload(server, 1000))
    eventually(lambda: open_calls(server, "search") == 2)
    assert httpx.post(f"{server.url}/v1/search", json={"notesText": TWINKLE}, trust_env=False).json()["matches"]
    assert reason_of(over_grpc.exception(10)) == ("RESOURCE_EXHAUSTED", "OVERLOADED")


if sys.platform != "win32":  # Windows has neither signals nor a limit on open files.
    import resource

    def test_calls_that_outlast_the_grace_period_are_told_why(humdex_program, demo_index, stack):
        options = "--http-port", 0, "--grace-seconds", 1
        process, address = stack.enter_context(serve_command(humdex_program, demo_index, *options))
        server = SimpleNamespace(address=address, url=process.stdout.readline().split()[1])
        upload, grpc_upload = sent(begin_upload(server, 1000), b"RIFF"), stalled_grpc_upload(server, stack)
        stream = stack.enter_context(web_socket(server))
        grpc_stream = OpenStream(stack.enter_context(connect(address)))
        stack.callback(grpc_stream.close)
        stack.enter_context(dial(server.url))
        process.terminate()

        answer = read_until_closed(upload)
        assert answer.startswith(b"HTTP/1.1 503") and b'"STOPPING"' in answer
        assert '"STOPPING"' in stream.recv(10)
        assert reason_of(grpc_upload.exception(10)) == ("UNAVAILABLE", "STOPPING")
        assert refused(next, grpc_stream.responses) == ("UNAVAILABLE", "STOPPING")
        assert process.wait(30) == 0
        assert [json.loads(line).get("outcome") for line in process.stderr] == ["STOPPING"] * 4

    def test_more_silent_connections_than_the_server_has_files_lock_nobody_out(humdex_program, demo_index, stack):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

        options = "--http-port", 0, "--metrics-port", 0, "--log-level", "warning"
        serving = serve_command(humdex_program, demo_index, *options, preexec_fn=limit_files)
        process, address = stack.enter_context(serving)
        page, metrics = (process.stdout.readline().split()[1] for _ in range(2))
        for url in [page, metrics] * 150:
            stack.enter_context(dial(url))
        with connect(address) as stub:
            assert stub.Search(TYPED, timeout=10).matches
        silent_grpc = [stack.enter_context(dial(address)) for _ in range(150)]
        assert [httpx.get(url, trust_env=False).status_code for url in (page, metrics)] == [200, 200]
        for connection in silent_grpc:
            connection.close()
        process.terminate()
        assert [json.loads(line)["event"] for line in process.stderr] == ["too many connections"] * 5


def test_a_tls_connection_that_is_half_closed_does_not_spoil_a_stop(demo_index, tmp_path):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    authority.configure_trust(trusting)
    settings = Settings(port=0, http_port=0, tls_cert=pem, tls_key=pem)
    with ExitStack() as lingering, private_server(demo_index, settings) as server:
        plain = socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])))
        caller = lingering.enter_context(trusting.wrap_socket(plain, server_hostname="localhost"))
        caller.sendall(REQUEST.replace(b"Host", b"Connection: close\r\nHost"))
        assert caller.makefile("rb").read().startswith(b"HTTP/1.1 200")
