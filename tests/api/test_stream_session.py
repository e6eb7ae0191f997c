import numpy as np
import pytest

from humdex.api.searcher import Searcher
from humdex.api.stream_session import StreamSession
from humdex.audio.tracker import SAMPLE_RATE_HZ, PitchTracker
from humdex.demo.generated_hum import generate_hum
from humdex.indexer.index import open_index
from humdex.v1 import search_pb2 as pb
from tests.audio.audio_files import tone
from tests.server.calls import RATE_HZ, config, pcm_bytes, tenths


@pytest.fixture(scope="module")
def samples(tunes):
    return generate_hum(tunes["ode-to-joy"].melody, seconds=12)


@pytest.fixture(scope="module")
def searcher(demo_index):
    return Searcher(open_index(demo_index))


@pytest.fixture
def listen(searcher):
    """The responses to each tenth of a second."""

    def listen(samples, **fields):
        session = StreamSession(searcher, config(**fields).config)
        return [session.feed(piece) for piece in tenths(samples)]

    return listen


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


def test_tiny_pieces_take_about_as_many_steps_as_tenths_and_give_the_same_answer(searcher, samples, monkeypatch):
    steps, track = [], PitchTracker.track
    monkeypatch.setattr(PitchTracker, "track", lambda self: steps.append(1) or track(self))
    audio, outcomes = pcm_bytes(samples[: 6 * RATE_HZ]), []
    for size in (RATE_HZ // 5, 87):  # the second is 2.7 ms, and ends in the middle of a sample
        steps.clear()
        session, starts = StreamSession(searcher, config().config), range(0, len(audio), size)
        responses = [*(session.feed(audio[start : start + size]) for start in starts), session.finish()]
        ends = [min(start + size, len(audio)) // 2 / RATE_HZ for start in starts]
        assert [response.received_seconds for response in responses[:-1]] == ends
        frames = sum(len(response.heard.semitones) for response in responses)
        assert frames == len(responses[-1].ranking.heard.semitones)
        rankings = sum(response.HasField("ranking") for response in responses)
        outcomes.append((len(steps), rankings, responses[-1].ranking.matches))
    (usual_steps, usual_rankings, usual), (tiny_steps, tiny_rankings, tiny) = outcomes
    assert tiny_steps <= 1.15 * usual_steps
    assert tiny_rankings == pytest.approx(usual_rankings, abs=1)
    assert [match.song for match in tiny] == [match.song for match in usual]
