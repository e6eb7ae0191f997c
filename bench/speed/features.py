"""Each feature through each interface."""

import http.client
import json
import queue
import wave
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode, urlsplit

from threadpoolctl import threadpool_limits

from bench.speed.processes import run, serving
from bench.speed.questions import HUM, Question, questions
from bench.speed.timing import timed
from bench.tables import Row
from humdex.client import Client
from humdex.client.calls import Calls
from humdex.indexer.index import open_index
from humdex.library import Library

_LIMIT = 10
_SLOW_REPEATS = 3  # for what takes a whole process or a whole stream


def rows(index_dirs: Sequence[Path], recordings_dir: Path | None, repeats: int, scratch: Path) -> Iterator[Row]:
    for number, index_dir in enumerate(index_dirs):
        yield from _rows(index_dir, questions(open_index(index_dir), repeats, scratch / str(number)))
    if recordings_dir:
        hums = questions(open_index(recordings_dir), repeats, scratch / "recordings")[HUM]
        yield from _rows(recordings_dir, {f"{HUM}, among recordings": hums})


def _rows(index_dir: Path, by_feature: dict[str, list[Question]]) -> Iterator[Row]:
    with (
        serving(index_dir, http=True) as server,
        Client(server.address) as client,
        Library(index_dir) as library,
        threadpool_limits(1),
    ):
        songs = client.info().songs
        for feature, asked in by_feature.items():
            few, is_audio = asked[:_SLOW_REPEATS], asked[0].clip and asked[0].clip.suffix == ".wav"
            with closing(http.client.HTTPConnection(urlsplit(server.url).netloc)) as connection:
                over_http = _median_ms(partial(_over_http, connection), asked)
            yield {
                "Songs": f"{songs:,}",
                "Feature": feature,
                "`Library`": _median_ms(partial(_call, library), asked),
                "gRPC": _median_ms(partial(_call, client), asked),
                "HTTP": over_http,
                "Stream": median(_stream_wait_ms(client, question) for question in few) if is_audio else "",
                "Command, `--server`": median(timed(_command, each, "--server", server.address)[1] for each in few),
                "Command, `--index`": timed(_command, asked[0], "--index", index_dir)[1],
            }


def _median_ms(ask: Callable[[Question], None], asked: Sequence[Question]) -> float:
    """Each question is asked twice and timed the second time, so that no interface pays for a first use."""
    return median([timed(ask, question)[1] for question in asked for _ in range(2)][1::2])


def _call(calls: Calls, question: Question) -> None:
    if question.clip:
        calls.search(question.clip, limit=_LIMIT, where=question.where, one_per_tune=question.one_per_tune)
    elif question.notes:
        calls.search_notes(question.notes, limit=_LIMIT)
    else:
        calls.songs(question.words, limit=_LIMIT)


def _over_http(connection: http.client.HTTPConnection, question: Question) -> None:
    if question.clip:
        options = {"limit": _LIMIT, "where": question.where, "one_per_tune": question.one_per_tune}
        connection.request("POST", f"/v1/search?{urlencode(options, doseq=True)}", question.clip.read_bytes())
    elif question.notes:
        body = json.dumps({"notesText": question.notes, "limit": _LIMIT})
        connection.request("POST", "/v1/search", body, {"Content-Type": "application/json"})
    else:
        connection.request("GET", f"/v1/songs?{urlencode({'filter': question.words, 'limit': _LIMIT})}")
    response = connection.getresponse()
    answer = response.read()
    if response.status != http.HTTPStatus.OK:
        raise RuntimeError(f"HTTP gave {response.status}: {answer!r}")


def _stream_wait_ms(client: Client, question: Question) -> float:
    """From the end of the audio to the final ranking. Each tenth of a second is sent once the last is answered."""
    outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    with wave.open(str(question.clip)) as audio:
        rate_hz = audio.getframerate()
        responses = client.stream(
            iter(outbox.get, b""),
            sample_rate_hz=rate_hz,
            limit=_LIMIT,
            where=question.where,
            one_per_tune=question.one_per_tune,
        )
        while chunk := audio.readframes(rate_hz // 10):
            outbox.put(chunk)
            next(responses)
    outbox.put(b"")
    return timed(list, responses)[1]


def _command(question: Question, *source: object) -> None:
    if question.words:
        run("songs", *source, "--", question.words)
    else:
        folding = "--one-per-tune" if question.one_per_tune else "--every-version"
        conditions = [f"--where={condition}" for condition in question.where]
        run("search", question.clip or f"--notes={question.notes}", *source, folding, *conditions)
