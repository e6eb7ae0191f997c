import io
import re
import shutil
import socket
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
import trustme

from humdex.client import Client, ClientError, SearchError
from humdex.client.clip_file import MAX_CLIP_BYTES, read_clip
from humdex.search.limits import QueryLimits
from humdex.server.serving import private_server
from humdex.server.settings import Settings

TOKEN = "a-token-for-the-tests"


@pytest.fixture
def client(server):
    with Client(server.address) as client:
        yield client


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


def test_audio_and_midi_are_found_from_a_path_or_from_bytes(client, hum, demo_songs):
    for path in (hum("ode-to-joy"), demo_songs / "ode-to-joy.mid"):
        for clip in (path, str(path), path.read_bytes()):
            assert client.search(clip, limit=1).matches[0].song.path == "ode-to-joy.mid"


def test_a_match_leads_to_its_melody(client, tunes):
    response = client.search_notes("E4 E4 F4 G4 G4 F4 E4 D4 C4 C4 D4 E4", limit=2)
    assert len(response.matches) == 2
    best = response.matches[0]
    notes = client.melody(best.song.path, best.melody).notes
    assert [note.semitones for note in notes] == list(tunes["ode-to-joy"].melody.semitones)


def test_the_collection_can_be_browsed(client, tunes):
    assert client.info().songs == len(tunes)
    assert [song.path for song in client.songs("ode to joy").songs] == ["ode-to-joy.mid"]


def test_a_stream_ends_with_the_ranking(client, hum):
    with wave.open(str(hum("greensleeves"))) as wav:
        chunks = iter(lambda: wav.readframes(4_000), b"")
        *earlier, last = client.stream(chunks, sample_rate_hz=wav.getframerate())
    assert last.final and last.ranking.matches[0].song.path == "greensleeves.mid"
    assert any(response.ranking.matches for response in earlier)


def test_a_refusal_carries_its_code_and_reason(client):
    with pytest.raises(SearchError) as raised:
        client.search(b"not a recording")
    assert (raised.value.code, raised.value.reason) == (grpc.StatusCode.INVALID_ARGUMENT, "UNDECODABLE")


def test_a_server_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        client = Client(f"127.0.0.1:{mute.getsockname()[1]}", timeout_seconds=0.2)
        with client, pytest.raises(SearchError, match=r"did not answer within 0\.2 s"):
            client.info()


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
        (address, {"tls_ca": authority.with_name("key.pem")}, "no certificate"),
        (address.replace("127.0.0.1", "localhost"), {"tls_ca": authority}, "not trusted for that name"),
        (address, {}, "add --tls"),
        (server.address, {"tls": True}, "leave out --tls"),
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


def test_the_examples_in_the_manual_run(server, hum, tmp_path, monkeypatch, capsys):
    shutil.copy(hum("ode-to-joy"), tmp_path / "hum.wav")
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs/python-client.md").read_text(encoding="utf-8")
    examples = re.findall("```python\n(.*?)```", manual.replace("127.0.0.1:50051", server.address), re.DOTALL)
    for example, start in zip(examples, ("Ode to Joy", "TOO_SHORT INVALID_ARGUMENT", "Ode to Joy"), strict=True):
        exec(example, {})
        assert capsys.readouterr().out.startswith(start)
