"""One suite for Client, AsyncClient and Library."""

import asyncio
import io
import os
import pickle
import struct
import threading
import wave
from contextlib import closing, contextmanager
from pathlib import Path

import grpc
import numpy as np
import pytest

from humdex.client import AsyncClient, Client, ClientError, SearchError
from humdex.demo.generated_hum import HUM_RATE_HZ, generate_hum
from humdex.library import Library

ODE = "ode-to-joy.mid"


class Awaited:
    """Runs an AsyncClient's calls to their end."""

    def __init__(self, client, run):
        self._client, self._run = client, run

    def __getattr__(self, name):
        return lambda *arguments, **options: self._run(getattr(self._client, name)(*arguments, **options))

    def stream(self, *arguments, **options):
        async def responses():
            return [response async for response in self._client.stream(*arguments, **options)]

        return self._run(responses())


@pytest.fixture(scope="module", params=["Client", "AsyncClient", "Library"])
def opened(request, server, demo_index):
    @contextmanager
    def opened():
        with asyncio.Runner() as runner:
            make = {
                "Client": lambda: Client(server.address),
                "AsyncClient": lambda: Awaited(AsyncClient(server.address), runner.run),
                "Library": lambda: Library(demo_index),
            }
            with closing(make[request.param]()) as client:
                yield client

    return opened


@pytest.fixture(scope="module")
def client(opened):
    with opened() as client:
        yield client


def best(response):
    return response.matches[0].song.path


def test_a_file_gives_the_servers_answer_however_it_is_passed(client, server, hum, demo_songs):
    for path in (hum("ode-to-joy"), demo_songs / ODE):
        with Client(server.address) as remote:
            expected = remote.search(path, limit=3)
        assert best(expected) == ODE
        data, just_written, after_a_header = path.read_bytes(), io.BytesIO(), io.BytesIO(b"header" + path.read_bytes())
        just_written.write(data)
        after_a_header.seek(6)
        with path.open("rb") as file:
            in_memory = data, bytearray(data), memoryview(data), io.BytesIO(data), just_written, after_a_header
            for clip in (path, str(path), file, file, *in_memory):
                assert client.search(clip, limit=3) == expected


def test_an_unbuffered_pipe_is_read_to_its_end(client, hum):
    reading, writing = os.pipe()

    def write():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(hum("ode-to-joy").read_bytes())

    threading.Thread(target=write, daemon=True).start()
    with os.fdopen(reading, "rb", buffering=0) as pipe:
        assert client.search(pipe) == client.search(hum("ode-to-joy"))


def test_midi_is_recognised_in_any_wrapping(client, demo_songs):
    midi = (demo_songs / ODE).read_bytes()
    body = b"RMIDdata" + struct.pack("<I", len(midi)) + midi
    for data in (b"RIFF" + struct.pack("<I", len(body)) + body, b"stray header\r\n" + midi):
        assert client.search(data) == client.search(midi)


ARRAYS = {
    "float32": lambda samples: samples,
    "float64": lambda samples: samples.astype(float),
    "int16": lambda samples: (samples * 2**15).astype(np.int16),
    "big-endian": lambda samples: (samples * 2**15).astype(">i2"),
    "int32": lambda samples: (samples * 2**31).astype(np.int32),
    "16 bits in int64": lambda samples: (samples * 2**15).astype(np.int64),
    "uint8": lambda samples: (samples * 128 + 128).astype(np.uint8),
    "one column": lambda samples: samples[:, None],
    "channels last": lambda samples: np.stack([0 * samples, samples], axis=1),
    "channels first": lambda samples: (np.stack([samples, -samples]) * 2**15).astype(np.int16),
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_an_array_is_heard_at_its_true_pitch_and_length(client, tunes, kind):
    samples = generate_hum(tunes["ode-to-joy"].melody, seconds=6)
    plain, given = (client.search(array, sample_rate_hz=HUM_RATE_HZ) for array in (samples, ARRAYS[kind](samples)))
    assert best(given) == ODE
    assert np.mean(np.abs(np.subtract(given.heard.semitones, plain.heard.semitones)) < 0.2) > 0.9


@pytest.mark.parametrize(
    ("clip", "rate", "cause"),
    [
        (np.zeros(9), None, "needs its rate"),
        (np.zeros(0), 8000, "empty"),
        (np.zeros((2, 2, 2)), 8000, "two dimensions"),
        (np.full(9000, np.nan), 8000, "NaN"),
        (np.zeros(9000), 44.1, "sample_rate_hz must be"),
        (b"RIFF", 8000, "only with a NumPy array"),
        (io.StringIO("60"), None, "open as text"),
        (io.BytesIO(), None, "empty"),
    ],
)
def test_a_bad_clip_names_the_cause(client, clip, rate, cause):
    with pytest.raises(ClientError, match=cause):
        client.search(clip, sample_rate_hz=rate)


def test_a_file_that_cannot_be_read_is_both_a_client_error_and_the_systems(client, tmp_path):
    for path, kind in ((tmp_path / "gone.wav", FileNotFoundError), (tmp_path, OSError)):
        with pytest.raises(ClientError) as raised:
            client.search(path)
        for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
            assert isinstance(error, kind) and isinstance(error, ClientError)
            assert error.errno and error.filename == str(path) and str(error).startswith(f"{path}: ")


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
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.code, error.reason) == (grpc.StatusCode.INVALID_ARGUMENT, "UNDECODABLE")
        assert str(error).startswith("the file cannot be decoded")
    with pytest.raises(SearchError) as raised:
        client.melody("gone.mid")
    assert (raised.value.code, raised.value.reason) == (grpc.StatusCode.NOT_FOUND, "SONG_NOT_FOUND")


def test_a_stream_raises_a_refusal_or_the_failure_of_its_own_source(client):
    def unplugged():
        yield bytes(3200)
        raise LookupError("unplugged")

    with pytest.raises(LookupError, match="unplugged"):
        list(client.stream(unplugged(), sample_rate_hz=16000))
    with pytest.raises(SearchError) as raised:
        list(client.stream([bytes(64000)], sample_rate_hz=16000))
    assert raised.value.reason == "NO_PITCH_HEARD"


def test_nothing_is_answered_after_closing(opened):
    with opened() as client:
        assert client.info().songs
        client.close()
        with pytest.raises(ValueError, match="closed"):
            client.info()


def test_a_stream_takes_arrays(client, hum):
    with wave.open(str(hum("greensleeves", seconds=5))) as wav:
        rate, samples = wav.getframerate(), np.frombuffer(wav.readframes(wav.getnframes()), "<i2")

    def ranking(chunk):
        return list(client.stream([chunk], sample_rate_hz=rate))[-1].ranking

    assert ranking(samples) == ranking(samples[:, None] / 32768) == ranking(samples.tobytes())
    for chunk, cause in ((samples.astype(int), "not int"), (np.stack([samples] * 2, 1), "channels=1")):
        with pytest.raises(ClientError, match=cause):
            ranking(chunk)


def test_a_folder_may_be_a_path(client):
    for folders in (Path(ODE), [Path(ODE)]):
        assert [song.path for song in client.songs(folders=folders).songs] == [ODE]


def test_one_tune_of_a_book_is_told_how_to_be_searched_for(client, tmp_path):
    (tmp_path / "book.abc").write_text("X:1\nK:C\nCDEF|\n\nX:2\nK:C\nGABc|\n")
    with pytest.raises(ClientError, match="--write-midi"):
        client.search(tmp_path / "book.abc#2")
