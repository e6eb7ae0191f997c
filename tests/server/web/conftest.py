"""Real servers with the web page on."""

import contextlib

import pytest

from humdex.server.serving import private_server
from humdex.server.settings import Settings


@pytest.fixture(scope="module")
def site(demo_index):
    with private_server(demo_index, Settings(port=0, http_port=0, http_names=("Laptop.test",))) as running:
        yield running


@pytest.fixture
def serve(demo_index):
    """`serve(token="x")` starts a server with those settings, for the rest of the test."""
    with contextlib.ExitStack() as servers:
        yield lambda index=demo_index, **settings: servers.enter_context(
            private_server(index, Settings(port=0, http_port=0, **settings))
        )
