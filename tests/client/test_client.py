import asyncio
import io
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
import trustme

from humdex.client import AsyncClient, Client, ClientError, SearchError
from humdex.client.clip_file import MAX_CLIP_BYTES, read_clip
from humdex.search.limits import QueryLimits
from humdex.server.limits import Limits
from humdex.server.serving import private_server
from humdex.server.settings import Settings

TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def guarded(demo_index, tmp_path_factory):
    """The address of a server with TLS and a token, and the file of its authority."""
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    settings = Settings(port=0, token=TOKEN, tls_cert=folder / "cert.pem", tls_key=folder / "key.pem")
    with private_server(demo_index, settings) as server:
        yield server.address, folder / "ca.pem"


def test_a_server_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        client = Client(f"127.0.0.1:{mute.getsockname()[1]}", timeout_seconds=0.2)
        with client, pytest.raises(SearchError, match=r"did not answer within 0\.2 s"):
            client.info()


def test_a_python_caller_is_given_no_command_line_options():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with Client(f"127.0.0.1:{unheard.getsockname()[1]}") as client, pytest.raises(SearchError) as raised:
            client.info()
    assert "Library" in str(raised.value) and "--" not in str(raised.value)


def test_a_client_keeps_trying_to_connect_through_an_outage():
    """Left to itself, gRPC would pause for over three seconds before its fifth try, and for longer each time."""
    with socket.create_server(("127.0.0.1", 0)) as broken, ThreadPoolExecutor(1) as caller:
        broken.settimeout(3)
        with Client(f"127.0.0.1:{broken.getsockname()[1]}") as client:
            call = caller.submit(client.info)
            for _ in range(5):
                broken.accept()[0].close()
            assert isinstance(call.exception(), SearchError)


def test_a_lone_call_to_a_full_server_is_refused_at_once(demo_index):
    with (
        private_server(demo_index, Settings(port=0, limits=Limits(searches=0))) as full,
        Client(full.address) as client,
    ):
        with pytest.raises(SearchError, match="busy"):
            client.search_notes("C D E F G")
        labels = {"interface": "grpc", "rpc": "Search", "outcome": "OVERLOADED"}
        assert full.service.metrics.registry.get_sample_value("humdex_requests_total", labels) == 1


@pytest.mark.parametrize("admitted", [3, 16])
def test_a_hundred_searches_at_once_all_succeed(demo_index, hum, admitted):
    clip = hum("ode-to-joy", seconds=5)

    async def gathered(address):
        async with AsyncClient(address) as client:
            return await asyncio.gather(*(client.search(clip) for _ in range(100)))

    with private_server(demo_index, Settings(port=0, limits=Limits(searches=admitted))) as server:
        with Client(server.address) as client, ThreadPoolExecutor(100) as threads:
            responses = list(threads.map(client.search, [clip] * 100))
        responses += asyncio.run(gathered(server.address))
    assert [response.matches[0].song.path for response in responses] == ["ode-to-joy.mid"] * 200


def test_an_async_client_may_be_made_before_its_loop_and_outlive_it(server):
    client = AsyncClient(server.address)
    assert asyncio.run(client.info()) == asyncio.run(client.info())
    asyncio.run(client.close())


def test_a_url_is_not_taken_for_an_address(server):
    with pytest.raises(ClientError, match="HOST:PORT"):
        Client(f"http://{server.address}")


def test_an_unknown_host_is_not_blamed_on_a_certificate():
    """A stand-in gives the resolver's wording, so that the test needs no name server."""

    def fail(_, context):
        context.abort(grpc.StatusCode.UNAVAILABLE, "errors resolving typo:50051: [field:hostname lookup error:...]")

    methods = {"GetInfo": grpc.unary_unary_rpc_method_handler(fail)}
    with ThreadPoolExecutor(1) as threads:
        stand_in = grpc.server(threads, [grpc.method_handlers_generic_handler("humdex.v1.SearchService", methods)])
        port = stand_in.add_insecure_port("127.0.0.1:0")
        stand_in.start()
        try:
            with Client(f"127.0.0.1:{port}") as client, pytest.raises(SearchError, match="cannot be found"):
                client.info()
        finally:
            stand_in.stop(None).wait()


def test_a_local_call_goes_round_the_proxy(server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "example.invalid")
        with Client(server.address, timeout_seconds=5) as client:
            assert client.info().songs


def test_the_command_passes_on_the_authority_and_the_token(guarded, hum, run_humdex):
    address, authority = guarded
    arguments = ("search", hum("ode-to-joy"), "--server", address, "--tls-ca", authority)
    assert "ode-to-joy.mid" in run_humdex(*arguments, env={"HUMDEX_TOKEN": f"{TOKEN}\n"}).stdout


def test_each_mistake_with_tls_or_the_token_is_named(guarded, server):
    address, authority = guarded
    for target, options, message in (
        (address, {"tls_ca": authority}, "needs a token"),
        (address, {"tls_ca": authority, "token": "wrong"}, "refused the token"),
        (address, {"token": "naïve"}, "printable ASCII"),
        (address, {"tls": True}, "not trusted"),
        (address, {"tls_ca": authority.with_name("gone.pem")}, "gone.pem: No such file"),
        (address, {"tls_ca": authority.with_name("key.pem")}, "no certificate"),
        (address.replace("127.0.0.1", "localhost"), {"tls_ca": authority}, "not trusted for that name"),
        (address, {}, "pass tls=True"),
        (server.address, {"tls": True}, "leave out tls"),
    ):
        with pytest.raises(ClientError, match=message), Client(target, **options) as client:
            client.info()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["0\n60.5\n62\n", "0\r\n60.5\r\n62", "\n 0 \r60.5\t\r62\r\r"])
def test_a_pitch_file_reads_the_same_however_it_was_saved(text, encoding):
    pitch = read_clip(io.BytesIO(text.encode(encoding)), "HUM.PV").pitch
    assert (list(pitch.semitones), pitch.frames_per_second) == ([0, 60.5, 62], 31.25)


@pytest.mark.parametrize("line", ["60,5", "nan", "0.03 60", "pitch"])
def test_a_bad_line_of_a_pitch_file_is_named(line):
    with pytest.raises(ClientError, match=f"hum.pv, line 2: '{line}'"):
        read_clip(io.BytesIO(f"60\n{line}\n".encode()), "hum.pv")


def test_a_file_that_the_server_would_refuse_is_not_sent():
    assert QueryLimits().clip_bytes == MAX_CLIP_BYTES
    with pytest.raises(ClientError, match="larger than 64 MiB"):
        read_clip(io.BytesIO(bytes(MAX_CLIP_BYTES + 1)), "film.mp4")


def test_the_examples_in_the_manual_run(server, demo_songs, hum, tmp_path, monkeypatch, capsys):
    shutil.copy(hum("ode-to-joy"), tmp_path / "hum.wav")
    shutil.copytree(demo_songs, tmp_path / "my-songs")
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs/python-client.md").read_text(encoding="utf-8")
    examples = re.findall("```python\n(.*?)```", manual.replace("127.0.0.1:50051", server.address), re.DOTALL)
    for example, start in zip(examples, ("Ode to Joy", "TOO_SHORT INVALID_ARGUMENT", *["Ode to Joy"] * 3), strict=True):
        exec(example, {})
        assert capsys.readouterr().out.startswith(start)
