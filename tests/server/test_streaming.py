import numpy as np
import pytest

from humdex.api.stream_session import StreamSession
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.demo.generated_hum import generate_hum
from humdex.music.pitch_track import PitchTrack
from humdex.search.live.early_stop import StopRule
from humdex.search.query import Query
from humdex.v1 import search_pb2 as pb
from tests.audio.audio_files import tone
from tests.server.calls import RATE_HZ, config, pcm_bytes, refused, tenths

RULE = StopRule()


@pytest.fixture(scope="module")
def samples(tunes):
    return generate_hum(tunes["ode-to-joy"].melody, seconds=12)


@pytest.fixture
def listen(server):
    """The responses to each tenth of a second."""

    def listen(samples, **fields):
        session = StreamSession(server.service.searcher, config(**fields).config)
        return [session.feed(piece) for piece in tenths(samples)]

    return listen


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


def test_the_stop_comes_on_the_right_song_and_stays(listen, samples):
    responses = listen(samples)
    first = next(number for number, response in enumerate(responses) if response.stop)
    assert {response.stop for response in responses[first:]} == {pb.STOP_REASON_CONFIDENT}
    latest = next(response.ranking for response in responses[first::-1] if response.HasField("ranking"))
    assert latest.matches[0].song.path == "ode-to-joy.mid"


def test_each_sample_is_tracked_once(listen, samples, monkeypatch):
    fed, feed = [], PitchTracker.feed
    monkeypatch.setattr(PitchTracker, "feed", lambda self, piece: (fed.append(len(piece)), feed(self, piece)))
    listen(samples[: 5 * RATE_HZ])
    assert sum(fed) == pytest.approx(5 * SAMPLE_RATE_HZ, rel=0.01)


def test_soundcompass_records_sixteen_beats_from_the_first_note(listen, tunes):
    samples = generate_hum(tunes["ode-to-joy"].melody, seconds=12, tempo_bpm=120, lead_seconds=1.5)
    stop = next(r for r in listen(samples, method="soundcompass", tempo_bpm=120, first_beat_seconds=1) if r.stop)
    assert stop.stop == pb.STOP_REASON_ENOUGH
    assert stop.received_seconds == pytest.approx(1.5 + 8, abs=0.4)


HISS = np.random.default_rng(0).standard_normal(2 * RATE_HZ)


@pytest.mark.parametrize(
    ("samples", "word"),
    [
        (0 * HISS, "dead"),
        (0 * HISS + 0.2, "dead"),
        (4e-5 * HISS, "seems muted"),
        (tone(2, RATE_HZ, level=2), "clipping"),
    ],
    ids=["zeros", "constant", "last-bit", "overdriven"],
)
def test_a_bad_microphone_is_named_within_two_seconds_and_cleared_when_mended(listen, samples, word):
    responses = listen(np.concatenate([samples, tone(4, RATE_HZ)]))
    assert word in responses[18].microphone_problem
    assert not responses[-1].microphone_problem
    assert responses[-1].level_dbfs == pytest.approx(20 * np.log10(0.3 / 2**0.5), abs=0.1)


def test_a_quiet_room_a_noise_gate_and_loud_clicks_are_no_problem(listen):
    clicks = 0.001 * HISS + (np.arange(len(HISS)) % (RATE_HZ // 2) < 80)
    for samples in (0.0005 * HISS, np.concatenate([tone(0.5, RATE_HZ), 0 * HISS]), clicks):
        assert not any(response.microphone_problem for response in listen(samples))


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        ([], "BAD_FIELD"),
        ([pb.StreamSearchRequest(audio=b"ab")], "BAD_FIELD"),
        ([config(), config()], "BAD_FIELD"),
        ([config()], "TOO_SHORT"),
        ([config(tempo_bpm=10)], "BAD_TEMPO"),
        ([config(method="soundcompass")], "TEMPO_REQUIRED"),
        (list(messages(0 * HISS)), "NO_PITCH_HEARD"),
        ([config(), pb.StreamSearchRequest(audio=bytes(2 * RATE_HZ * 301))], "TOO_LONG"),
    ],
)
def test_a_bad_stream_is_refused_with_its_cause(stub, sent, reason):
    assert refused(stub.StreamSearch, iter(sent)) == ("INVALID_ARGUMENT", reason)


def take(*spans, **options):
    """A query from the seconds of humming, silence, humming and so on."""
    frames = np.concatenate([np.full(round(50 * seconds), 60 * (1 - n % 2)) for n, seconds in enumerate(spans)])
    return Query(PitchTrack(frames.astype(np.float32), 50), **options)


def ranking(**confidences):
    return pb.SearchResponse(matches=[{"song": {"path": path}, "confidence": c} for path, c in confidences.items()])


def test_confidence_stops_a_take_only_when_it_lasts_and_enough_was_hummed():
    rule, long_enough = StopRule(confidence=0.9, agreeing_rankings=2, least_humming_seconds=4), take(4.1)
    assert rule.reason(long_enough, [ranking(a=0.95), ranking(a=0.9)]) == pb.STOP_REASON_CONFIDENT
    assert rule.reason(long_enough, [ranking(b=0.95, a=0.95), ranking(a=0.95, b=0.95)]) == pb.STOP_REASON_CONFIDENT
    assert not rule.reason(long_enough, [ranking(a=0.95)])
    assert not rule.reason(long_enough, [ranking(b=0.95), ranking(a=0.95)])
    assert not rule.reason(long_enough, [ranking(a=0.89), ranking(a=0.95)])
    assert not rule.reason(take(0, 9, 3.9), [ranking(a=0.95), ranking(a=0.95)])


def test_silence_stops_a_take_only_after_humming():
    pause = RULE.silence_seconds + 0.1
    assert RULE.reason(take(3, pause), []) == pb.STOP_REASON_SILENCE
    assert not RULE.reason(take(3, pause - 0.2), [])
    assert not RULE.reason(take(0, 20), [])
    assert not RULE.reason(take(0.4, 20), [])
    assert not RULE.reason(take(3, pause, tempo_bpm=40), [])
    assert not RULE.reason(take(2, 9, tempo_bpm=120, first_beat_seconds=2), [])


def test_a_long_take_is_enough_unless_the_method_wants_more():
    long = take(RULE.enough_humming_seconds)
    assert RULE.reason(long, []) == pb.STOP_REASON_ENOUGH
    assert not RULE.reason(long, [], has_enough=False)
