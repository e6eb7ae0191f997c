"""Calling a server with nothing but the generated stubs."""

import contextlib
import queue
import re
import socket
import subprocess
import time

import grpc
import numpy as np
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from humdex.v1 import search_pb2 as pb
from humdex.v1.search_pb2_grpc import SearchServiceStub

TWINKLE = "C4 C4 G4 G4 A4 A4 G4:2 F4 F4 E4 E4 D4 D4 C4:2"
RATE_HZ = 16000


@contextlib.contextmanager
def connect(address):
    with grpc.insecure_channel(address) as channel:
        yield SearchServiceStub(channel)


def reason_of(error):
    """The status code's name and the ErrorInfo reason, which is None if the error did not come from humdex."""
    status, info = rpc_status.from_call(error), error_details_pb2.ErrorInfo()
    if status is None:
        return error.code().name, None
    assert status.details[0].Unpack(info)
    assert info.domain == "humdex"
    return error.code().name, info.reason


def refused(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        list(answer) if isinstance(answer := call(*arguments, **options), grpc.Call) else None
    return reason_of(caught.value)


def config(**fields):
    return pb.StreamSearchRequest(config=pb.StreamConfig(format=pb.PcmFormat(sample_rate_hz=RATE_HZ), **fields))


def pcm_bytes(samples):
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def tenths(samples):
    data = pcm_bytes(samples)
    return [data[start : start + RATE_HZ // 5] for start in range(0, len(data), RATE_HZ // 5)]


class OpenStream:
    """A stream that the server has admitted, and that sends only what the test gives it."""

    def __init__(self, stub):
        self._messages = queue.SimpleQueue()
        self.responses = stub.StreamSearch(iter(self._messages.get, None), timeout=60)
        self._messages.put(config())
        try:
            self.send(b"")
        except grpc.RpcError:
            self.close()
            raise

    def send(self, audio):
        self._messages.put(pb.StreamSearchRequest(audio=audio))
        return next(self.responses)

    def close(self):
        self._messages.put(None)


def open_calls(server, kind):
    return server.service.metrics.registry.get_sample_value("humdex_open_calls", {"kind": kind})


def dial(address):
    """A bare connection to `host:port`, or to a URL's."""
    host, port = re.search(r"([\d.]+):(\d+)", address).groups()
    return socket.create_connection((host, int(port)), timeout=10)


def begin_upload(server, length):
    """Sends the head of a request, and none of its body."""
    connection = dial(server.url)
    connection.sendall(f"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode())
    return connection


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


@contextlib.contextmanager
def serve_command(program, *arguments, **options):
    """The real `humdex serve` on a free port. Gives the process and its gRPC address."""
    command = [program, "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            address = next((found[1] for line in process.stdout if (found := re.match(r"gRPC: (\S+)", line))), None)
            assert address, process.stderr.read()
            yield process, address
        finally:
            process.kill()
