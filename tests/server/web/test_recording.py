"""GET /v1/recording"""

import io
import logging
import socket
import wave
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest

from humdex.demo.generated_hum import generate_hum
from humdex.indexer.build import build_index
from humdex.indexer.recording_excerpts import excerpt
from humdex.server.errors import ServeError
from humdex.server.limits import Limits
from humdex.server.serving import private_server
from humdex.server.settings import Settings
from tests.formats.midi_bytes import song, write_files
from tests.formats.recording_files import recording
from tests.server.calls import eventually, open_calls

TOKEN = {"authorization": "Bearer sesame"}
PATH = "Café & co/ode.flac"


@pytest.fixture(scope="module")
def songs(tmp_path_factory, tunes):
    sung = generate_hum(tunes["ode-to-joy"].melody, seconds=16, sample_rate_hz=16_000)
    data = recording("flac", np.outer([1, 0.5], np.tile(sung, 4)))
    folder = write_files(tmp_path_factory.mktemp("recordings") / "songs", {PATH: data, "notes.mid": song(1)})
    build_index(folder, folder.with_name("index"))
    (folder / "not-indexed.flac").write_bytes(data)
    return folder


@pytest.fixture(scope="module")
def playing(songs):
    limits = Limits(searches=1)
    settings = Settings(port=0, http_port=0, token="sesame", recordings=songs, processes=True, limits=limits)
    with private_server(songs.with_name("index"), settings) as server:
        yield server


def get(server, route="recording", headers=TOKEN, **parameters):
    return httpx.get(f"{server.url}/v1/{route}", params=parameters, headers=headers, trust_env=False, timeout=60)


def refusal_of(response):
    return response.status_code, response.json()["error"]["details"][0]["reason"]


def test_by_default_a_server_gives_out_no_audio(serve, songs):
    server = serve(songs.with_name("index"))
    assert "servesRecordings" not in get(server, "info").json()
    assert refusal_of(get(server, path=PATH)) == (404, "SONG_NOT_FOUND")
    with pytest.raises(ServeError, match="needs --http-port"):
        Settings(recordings=songs).check()


def test_the_passage_that_is_asked_for_is_played(playing, songs):
    assert get(playing, "info").json()["servesRecordings"]
    response = get(playing, path=PATH, start_seconds=2.5, seconds=3)
    assert (response.headers["content-type"], response.headers["cache-control"]) == ("audio/wav", "no-store")
    assert response.content == excerpt(songs, PATH, 2.5, 3)
    with wave.open(io.BytesIO(get(playing, path=PATH).content)) as reader:
        assert reader.getnframes() == 15 * reader.getframerate()


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"path": PATH, "headers": {}}, (401, "BAD_TOKEN")),
        ({"path": PATH, "headers": TOKEN | {"sec-fetch-site": "cross-site"}}, (403, "FORBIDDEN_ORIGIN")),
        ({}, (404, "SONG_NOT_FOUND")),
        ({"path": "not-indexed.flac"}, (404, "SONG_NOT_FOUND")),
        ({"path": "notes.mid"}, (404, "SONG_NOT_FOUND")),
        ({"path": f"../songs/{PATH}"}, (404, "SONG_NOT_FOUND")),
        ({"path": PATH, "seconds": 61}, (400, "BAD_FIELD")),
        ({"path": PATH, "seconds": "nan"}, (400, "BAD_FIELD")),
        ({"path": PATH, "start_seconds": "1:30"}, (400, "BAD_FIELD")),
        ({"path": PATH, "start": 3}, (400, "BAD_FIELD")),
    ],
)
def test_anything_else_is_refused(playing, songs, parameters, expected):
    response = get(playing, **parameters)
    assert refusal_of(response) == expected
    assert str(songs) not in response.text


def test_a_download_that_stalls_gives_its_place_to_the_next_caller(playing, caplog):
    target = httpx.URL("/v1/recording", params={"path": PATH, "seconds": 60})
    with socket.socket() as stalled, caplog.at_level(logging.INFO, "humdex"):
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", urlsplit(playing.url).port))
        stalled.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer sesame\r\n\r\n".encode())
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert open_calls(playing, "search") == 1
        eventually(lambda: get(playing, path=PATH, seconds=1).status_code == 200)
        assert sum(map(len, iter(lambda: stalled.recv(2**20), b""))) < 60 * 192_000
    assert {record.levelname for record in caplog.records} == {"INFO"}
