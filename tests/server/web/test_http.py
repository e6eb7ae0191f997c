"""The HTTP API and its WebSocket, against a real server."""

import base64
import contextlib
import json
import logging
import re
import shlex
import socket
import subprocess
import wave
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.parse import urlsplit

import av
import httpx
import pytest
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from humdex.client import Client
from humdex.server.limits import Limits
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from humdex.v1 import search_pb2 as pb
from tests.server.calls import begin_upload, eventually, open_calls

CONFIG = json.dumps({"config": {"format": {"sampleRateHz": 16_000}, "limit": 3}})
JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def http(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=60) as client:
        yield client


def reason_in(answer):
    return answer["error"]["details"][0]["reason"]


def refusal_of(response):
    return response.status_code, reason_in(response.json())


def stream(server, **options):
    return connect(server.url.replace("http", "ws") + "/v1/stream", proxy=None, **options)


def test_an_upload_gets_the_answer_that_grpc_gives(site, http, hum):
    clip, options = hum("ode-to-joy", tempo_bpm=110), {"tempo_bpm": 110, "limit": 3, "method": "align"}
    as_curl_sends = {"content-type": "application/x-www-form-urlencoded"}
    response = http.post("/v1/search", content=clip.read_bytes(), params=options, headers=as_curl_sends)
    answer = json_format.Parse(response.text, pb.SearchResponse())
    assert [answer.matches[0].song.path, len(answer.matches)] == ["ode-to-joy.mid", 3]
    with Client(site.address) as client:
        assert answer == client.search(clip, **options)


def test_the_documented_curl_commands_work(site, hum, require, tmp_path):
    require("curl")
    with av.open(hum("twinkle-twinkle")) as wav, av.open(tmp_path / "hum.m4a", "w") as m4a:
        aac = m4a.add_stream("aac", rate=44_100)
        for frame in (*wav.decode(audio=0), None):
            m4a.mux(aac.encode(frame))
    manual = (Path(__file__).parents[3] / "docs" / "web.md").read_text(encoding="utf-8")
    commands = re.findall(r"^curl .*", manual.replace("localhost:8080", site.url), re.MULTILINE)
    assert commands
    for command in commands:
        answer = json.loads(subprocess.check_output([*shlex.split(command), "-s", "--noproxy", "*"], cwd=tmp_path))
        songs = answer.get("songs") or [match["song"] for match in answer["matches"]]
        assert songs[0]["path"] == "twinkle-twinkle.mid"


def test_a_body_can_be_midi_or_a_request_in_json(http, hum, demo_songs):
    request = {"audioFile": base64.b64encode(hum("greensleeves").read_bytes()).decode()}
    as_windows_saves = [
        {"content": json.dumps(request).encode(name), "headers": JSON} for name in ("utf-8-sig", "utf-16")
    ]
    for body in ({"json": request}, *as_windows_saves, {"content": (demo_songs / "greensleeves.mid").read_bytes()}):
        matches = http.post("/v1/search?limit=1", **body).json()["matches"]
        assert [match["song"]["path"] for match in matches] == ["greensleeves.mid"]


def test_the_collection_can_be_read(http, tunes):
    assert http.get("/v1/info").json()["songs"] == len(tunes)
    assert [song["path"] for song in http.get("/v1/songs?filter=greensl").json()["songs"]] == ["greensleeves.mid"]
    assert len(http.get("/v1/melody?path=greensleeves.mid").json()["notes"]) == len(tunes["greensleeves"].melody)


@pytest.mark.parametrize(
    ("route", "options", "expected"),
    [
        ("POST /v1/search", {}, (400, "NO_QUERY")),
        ("POST /v1/search", {"content": b"not audio"}, (400, "UNDECODABLE")),
        ("POST /v1/search", {"files": {"clip": b"in a form"}}, (400, "BAD_FIELD")),
        ("POST /v1/search?tempo_bpm=5", {"json": {"notesText": "C D E F G A B"}}, (400, "BAD_TEMPO")),
        ("POST /v1/search?method=magic", {"content": b"x"}, (400, "UNKNOWN_METHOD")),
        ("POST /v1/search?limit=many", {"content": b"x"}, (400, "BAD_FIELD")),
        ("POST /v1/search?bpm=100", {"content": b"x"}, (400, "BAD_FIELD")),
        ("POST /v1/search?notes_text=C", {"content": b"x"}, (400, "BAD_FIELD")),
        ("POST /v1/search", {"content": b"\xff{", "headers": JSON}, (400, "BAD_FIELD")),
        ("POST /v1/search", {"content": b"[" * 100_000, "headers": JSON}, (400, "BAD_FIELD")),
        ("POST /v1/search", {"content": b'{"\\ud800": 1}', "headers": JSON}, (400, "BAD_FIELD")),
        ("POST /v1/search", {"content": b"[" + b"0," * 400_000, "headers": JSON}, (413, "TOO_LARGE")),
        ("GET /v1/melody?path=nowhere.mid", {}, (404, "SONG_NOT_FOUND")),
        ("GET /v1/search", {}, (405, "BAD_FIELD")),
        ("GET /page/%2e%2e/app.py", {}, (404, "BAD_FIELD")),
    ],
)
def test_errors_are_json_with_a_reason_and_a_status(http, route, options, expected):
    assert refusal_of(http.request(*route.split(), **options)) == expected


FIELDS = st.sampled_from(
    [field.name for kind in (pb.SearchRequest, pb.PitchTrack, pb.Pcm, pb.Note) for field in kind.DESCRIPTOR.fields]
)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(FIELDS, inner), max_leaves=6)


@settings(max_examples=60)
@given(parameters=st.dictionaries(FIELDS, SCALARS, max_size=1), body=VALUES | st.dictionaries(FIELDS, VALUES))
def test_any_parameters_and_json_get_an_answer_or_a_clear_refusal(http, parameters, body):
    response = http.post("/v1/search", params=parameters, content=json.dumps(body), headers=JSON)
    assert response.status_code in (200, 400, 413), response.text


def test_a_clip_past_the_limit_is_refused_before_it_arrives_or_as_it_grows(serve):
    server = serve(limits=Limits(clip_bytes=100_000))
    with begin_upload(server, 100_001) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    chunked = httpx.post(f"{server.url}/v1/search", content=iter([bytes(60_000)] * 2), trust_env=False)
    assert refusal_of(chunked) == (413, "TOO_LARGE")


def test_overload_is_refused_while_an_upload_progresses_and_a_caller_who_leaves_frees_the_place(serve):
    server = serve(limits=Limits(searches=1))
    with httpx.Client(base_url=server.url, trust_env=False) as http, ThreadPoolExecutor() as threads:
        with begin_upload(server, 100_000) as upload:
            eventually(lambda: open_calls(server, "search") == 1)
            other = threads.submit(http.post, "/v1/search")
            eventually(lambda: upload.send(b"x") and other.done())
            assert refusal_of(other.result()) == (429, "OVERLOADED")
        eventually(lambda: open_calls(server, "search") == 0)
        assert refusal_of(http.post("/v1/search")) == (400, "NO_QUERY")


def test_the_token_guards_every_call_but_not_the_page(serve):
    server = serve(token="sesame", limits=Limits(idle_seconds=0.3))
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        assert http.get("/").status_code == 200
        for route in ("POST /v1/search", "GET /v1/songs", "GET /v1/melody", "GET /v1/info"):
            for headers in ({}, {"authorization": "Bearer barley"}):
                assert refusal_of(http.request(*route.split(), headers=headers)) == (401, "BAD_TOKEN")
        assert http.get("/v1/info", headers={"authorization": "Bearer sesame", "host": "any.test"}).status_code == 200

    for options, expected in [
        ({}, "BAD_TOKEN"),
        ({"subprotocols": ["humdex.v1", "bearer.x"]}, "BAD_TOKEN"),
        ({"subprotocols": ["humdex.v1", "bearer.c2VzYW1l"]}, "IDLE"),
        ({"additional_headers": {"authorization": "Bearer sesame"}}, "IDLE"),
    ]:
        with stream(server, **options) as connection:
            assert reason_in(json.loads(connection.recv(30))) == expected


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.test"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"},
        {"host": "rebound.test", "origin": "http://rebound.test"},
        {"host": "localhost.rebound.test"},
        {"host": "127.0.0.1.rebound.test"},
        {"host": "["},
    ],
)
def test_other_origins_and_rebound_names_are_refused(http, headers):
    assert refusal_of(http.get("/v1/songs", headers=headers)) == (403, "FORBIDDEN_ORIGIN")
    assert refusal_of(http.post("/v1/search", headers=headers)) == (403, "FORBIDDEN_ORIGIN")


@pytest.mark.parametrize("host", ["localhost:80", "[::1]:80", "192.0.2.7:80", "laptop.test"])
def test_addresses_and_given_names_are_served(http, host):
    assert http.get("/v1/info", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_a_rebound_name_cannot_open_the_stream(site):
    address = urlsplit(site.url)
    with socket.create_connection((address.hostname, address.port)) as ours, pytest.raises(InvalidStatus, match="403"):
        connect("ws://rebound.test/v1/stream", sock=ours, origin="http://rebound.test")


def test_the_page_may_load_nothing_from_outside(http):
    response = http.get("/", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"})
    assert response.status_code == 200
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_a_stream_ranks_as_it_goes_and_ends_as_grpc_does(site, hum):
    with wave.open(str(hum("silent-night"))) as clip:
        chunks = list(iter(lambda: clip.readframes(8000), b""))
    with stream(site, max_queue=None) as connection:
        for message in (CONFIG, *chunks, ""):
            connection.send(message)
        updates = [json_format.Parse(text, pb.StreamSearchResponse()) for text in connection]
    assert any(update.ranking.matches for update in updates[:-1])
    assert updates[-1].ranking.matches[0].song.path == "silent-night.mid"
    with Client(site.address) as client:
        assert updates == list(client.stream(chunks, sample_rate_hz=16_000, limit=3))


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([b"audio first"], "BAD_FIELD"),
        (["{"], "BAD_FIELD"),
        ([CONFIG, CONFIG], "BAD_FIELD"),
        ([" " * 60_000], "TOO_LARGE"),
        ([CONFIG, bytes(64_000), ""], "NO_PITCH_HEARD"),
    ],
)
def test_a_bad_stream_ends_with_its_reason(site, messages, reason):
    with stream(site) as connection:
        for message in messages:
            connection.send(message)
        assert reason_in(json.loads(list(connection)[-1])) == reason


def test_a_stopping_server_lets_a_stream_finish(demo_index, hum):
    running = contextlib.ExitStack()
    server = running.enter_context(private_server(demo_index, Settings(port=0, http_port=0)))
    with ThreadPoolExecutor() as threads, stream(server) as connection:
        connection.send(CONFIG)
        stopped = threads.submit(running.close)
        assert not wait([stopped], timeout=0.6).done
        with wave.open(str(hum("silent-night"))) as clip:
            connection.send(clip.readframes(clip.getnframes()))
        connection.send("")
        assert json.loads(list(connection)[-1])["ranking"]["matches"][0]["song"]["path"] == "silent-night.mid"
    stopped.result()


def test_requests_are_logged_and_counted_like_grpcs(serve, caplog):
    server = serve()
    with caplog.at_level(logging.INFO, "humdex"), httpx.Client(base_url=server.url, trust_env=False) as http:
        http.get("/v1/info", headers={"x-request-id": "first"})
        http.get("/v1/info", headers={"x-request-id": "second", "origin": "https://other.test"})
        eventually(lambda: caplog.messages.count("request") == 2)
    lines = [record.fields for record in caplog.records if record.message == "request"]
    assert [(line["interface"], line["request_id"], line["outcome"]) for line in lines] == [
        ("http", "first", "OK"),
        ("http", "second", "FORBIDDEN_ORIGIN"),
    ]
    labels = {"interface": "http", "rpc": "GetInfo", "outcome": "OK"}
    assert server.service.metrics.registry.get_sample_value("humdex_requests_total", labels) == 1
