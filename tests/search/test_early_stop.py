import numpy as np

from humdex.indexer.store.catalogue import Song
from humdex.music.pitch_track import PitchTrack
from humdex.search.live.early_stop import Stop, StopRule
from humdex.search.methods.interface import Hit
from humdex.search.query import Query
from humdex.search.results import Match, Ranking

RULE = StopRule()


def take(*spans, **options):
    """A query from the seconds of humming, silence, humming and so on."""
    frames = np.concatenate([np.full(round(50 * seconds), 60 * (1 - n % 2)) for n, seconds in enumerate(spans)])
    return Query(PitchTrack(frames.astype(np.float32), 50), **options)


def ranking(**confidences):
    hits = {path: Hit(0, 0, confidence, 0, None, None, 0) for path, confidence in confidences.items()}
    return Ranking("align", [Match(hit, Song(path, ""), 0, 1, 120) for path, hit in hits.items()], "", None)


def test_confidence_stops_a_take_only_when_it_lasts_and_enough_was_hummed():
    rule, long_enough = StopRule(confidence=0.9, agreeing_rankings=2, least_humming_seconds=4), take(4.1)
    assert rule.reason(long_enough, [ranking(a=0.95), ranking(a=0.9)]) == Stop.CONFIDENT
    assert rule.reason(long_enough, [ranking(b=0.95, a=0.95), ranking(a=0.95, b=0.95)]) == Stop.CONFIDENT
    assert not rule.reason(long_enough, [ranking(a=0.95)])
    assert not rule.reason(long_enough, [ranking(b=0.95), ranking(a=0.95)])
    assert not rule.reason(long_enough, [ranking(a=0.89), ranking(a=0.95)])
    assert not rule.reason(take(0, 9, 3.9), [ranking(a=0.95), ranking(a=0.95)])


def test_folded_versions_may_swap_places():
    def folded(**confidences):
        best, *rest = ranking(**confidences).matches
        return Ranking("align", [best._replace(versions=tuple(rest))], "", None)

    assert RULE.reason(take(9), [folded(b=0.99, a=0.99), folded(a=0.99, b=0.99)]) == Stop.CONFIDENT


def test_silence_stops_a_take_only_after_humming():
    pause = RULE.silence_seconds + 0.1
    assert RULE.reason(take(3, pause), []) == Stop.SILENCE
    assert not RULE.reason(take(3, pause - 0.2), [])
    assert not RULE.reason(take(0, 20), [])
    assert not RULE.reason(take(0.4, 20), [])
    assert not RULE.reason(take(3, pause, tempo_bpm=40), [])
    assert not RULE.reason(take(2, 9, tempo_bpm=120, first_beat_seconds=2), [])


def test_a_long_take_is_enough_unless_the_method_wants_more():
    long = take(RULE.enough_humming_seconds)
    assert RULE.reason(long, []) == Stop.ENOUGH
    assert not RULE.reason(long, [], has_enough=False)
