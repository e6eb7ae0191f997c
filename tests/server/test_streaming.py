import numpy as np
import pytest

from humdex.demo.generated_hum import generate_hum
from humdex.v1 import search_pb2 as pb
from tests.server.calls import RATE_HZ, config, pcm_bytes, refused, tenths


@pytest.fixture(scope="module")
def samples(tunes):
    return generate_hum(tunes["ode-to-joy"].melody, seconds=12)


def messages(samples, **fields):
    return iter([config(**fields), *(pb.StreamSearchRequest(audio=piece) for piece in tenths(samples))])


def test_a_stream_ranks_each_second_and_ends_with_the_answer_of_search(stub, samples):
    *live, last = stub.StreamSearch(messages(samples))
    whole = stub.Search(pb.SearchRequest(pcm={"format": config().config.format, "data": pcm_bytes(samples)}))
    assert len(live) == len(tenths(samples))
    assert last.final
    assert [match.song.path for match in last.ranking.matches[:3]] == [match.song.path for match in whole.matches[:3]]
    assert last.ranking.matches[0].confidence == pytest.approx(whole.matches[0].confidence, abs=0.01)
    ranked_seconds = [response.received_seconds for response in live if response.HasField("ranking")]
    assert ranked_seconds[0] <= 4
    np.testing.assert_allclose(np.diff(ranked_seconds), 1, atol=0.11)
    heard = np.concatenate([response.heard.semitones for response in [*live, last]])
    assert np.mean(np.abs(heard - whole.heard.semitones) < 0.5) > 0.9
    assert not any(response.microphone_problem for response in live)


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        ([], "BAD_FIELD"),
        ([pb.StreamSearchRequest(audio=b"ab")], "BAD_FIELD"),
        ([config(), config()], "BAD_FIELD"),
        ([config()], "TOO_SHORT"),
        ([config(tempo_bpm=10)], "BAD_TEMPO"),
        ([config(method="soundcompass")], "TEMPO_REQUIRED"),
        (list(messages(np.zeros(2 * RATE_HZ))), "NO_PITCH_HEARD"),
        ([config(), pb.StreamSearchRequest(audio=bytes(2 * RATE_HZ * 301))], "TOO_LONG"),
    ],
)
def test_a_bad_stream_is_refused_with_its_cause(stub, sent, reason):
    assert refused(stub.StreamSearch, iter(sent)) == ("INVALID_ARGUMENT", reason)
