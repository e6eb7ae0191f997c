import socket
import ssl

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from humdex.server.errors import ServeError
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from humdex.v1 import search_pb2 as pb
from humdex.v1.search_pb2_grpc import SearchServiceStub
from tests.server.calls import TWINKLE, connect, refused

TOKEN = "open-sesame"
TYPED = pb.SearchRequest(notes_text=TWINKLE)


@pytest.fixture(scope="module")
def guarded(demo_index, tls):
    with private_server(demo_index, Settings(port=0, http_port=0, token=TOKEN, **tls)) as server:
        yield server


@pytest.fixture
def channel(guarded, authority):
    with grpc.secure_channel(guarded.address, grpc.ssl_channel_credentials(authority.cert_pem.bytes())) as channel:
        yield channel


@pytest.mark.parametrize("authorization", [None, "", TOKEN, "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}"])
def test_every_rpc_needs_the_token(channel, authorization):
    metadata = [] if authorization is None else [("authorization", authorization)]
    for method in pb.DESCRIPTOR.services_by_name["SearchService"].methods:
        call = getattr(SearchServiceStub(channel), method.name)
        request = iter([]) if method.client_streaming else getattr(pb, method.input_type.name)()
        assert refused(call, request, metadata=metadata) == ("UNAUTHENTICATED", "BAD_TOKEN")


@pytest.mark.parametrize("scheme", ["Bearer", "bearer"])
def test_the_token_opens_the_door(channel, scheme):
    assert SearchServiceStub(channel).Search(TYPED, metadata=[("authorization", f"{scheme} {TOKEN}")]).matches


def test_probes_need_no_token(channel):
    answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == answer.SERVING


def test_a_tls_port_takes_no_plain_calls(guarded):
    with connect(guarded.address) as stub:
        assert refused(stub.Search, TYPED, metadata=[("authorization", f"Bearer {TOKEN}")]) == ("UNAVAILABLE", None)


def test_http_has_the_same_certificate_and_token(guarded, authority):
    authority.configure_trust(trust := ssl.create_default_context())
    with httpx.Client(base_url=guarded.url, verify=trust, trust_env=False) as client:
        assert client.get("/v1/info").status_code == 401
        assert client.get("/v1/info", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0", "192.0.2.1"])
def test_beyond_loopback_takes_a_token_or_the_flag(host):
    with pytest.raises(ServeError, match="--allow-no-token"):
        Settings(host=host).check()
    Settings(host=host, token=TOKEN).check()
    Settings(host=host, allow_no_token=True).check()


@pytest.mark.parametrize("host", [Settings.host, "localhost", "::1"])
def test_loopback_needs_neither(host):
    assert Settings(host=host).is_loopback()


@pytest.mark.parametrize("token", ["", "two words", "clé"])
def test_a_token_that_no_caller_could_send_is_refused(token):
    with pytest.raises(ServeError, match="ASCII"):
        Settings(token=token).check()


def test_unusable_tls_files_are_named(tls):
    with pytest.raises(ServeError, match="both"):
        Settings(tls_cert=tls["tls_cert"]).check()
    with pytest.raises(ServeError, match="its own key"):
        Settings(tls_cert=tls["tls_key"], tls_key=tls["tls_cert"]).check()


@pytest.mark.parametrize("field", ["port", "http_port", "metrics_port"])
def test_a_port_in_use_is_named_with_its_option(demo_index, field):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = f"port {port} is already in use.* --{field.replace('_', '-')}"
        with pytest.raises(ServeError, match=message), private_server(demo_index, Settings(**{"port": 0, field: port})):
            pass
