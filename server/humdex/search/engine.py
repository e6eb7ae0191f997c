"""Ranks the songs of one generation of an index, by any of the methods."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import faiss
import numpy as np

from humdex.audio.tracker import SAMPLE_RATE_HZ
from humdex.errors.refusal import Reason, Refusal, check_range, quoted
from humdex.formats.midi.writer import melody_to_midi
from humdex.indexer.index import Index
from humdex.music.arrays import Bools
from humdex.music.melody import MelodyTable
from humdex.music.pitch_track import Backing, PitchTrack
from humdex.music.typed_notes import DEFAULT_TEMPO_BPM, parse_notes, read_tune
from humdex.music.units import hertz_of
from humdex.search import query_forms
from humdex.search.catalogue import Catalogue
from humdex.search.limits import QueryLimits
from humdex.search.methods.interface import Hit, best_confidence, with_odds
from humdex.search.methods.registry import METHOD_NAMES, methods_for
from humdex.search.non_tunes import NonTune, non_tune_of, non_tune_of_match
from humdex.search.query import Query
from humdex.search.results import Ranking, TypedText
from humdex.search.selection import EVERY_SONG, Selection, Selector
from humdex.search.typed.search import TypedSearch
from humdex.search.versions import fold_versions
from humdex.search.wording import advice, fit_words, reading_words, typing_advice

_DEFAULT_MATCHES = 10
# To fill a list of tunes, a method is asked for more songs than that, and for more again while versions crowd it.
_SONGS_FOR_A_TUNE, _GROWTH, _MOST_SONGS = 3, 3, 1000
_NON_TUNE_DISCOUNT = 0.1  # the nearest songs are still listed, in order, but all as unlikely
_SURE, _LIKELY = 0.8, 0.5
_ODDS_IN_A_MIX = 0.02  # the tracker's line through loud voices is often a bass, which fits some riff


class Engine:
    """Raises Refusal. Many threads may call it at once, and each call computes on its caller's thread alone."""

    def __init__(self, index: Index, limits: QueryLimits) -> None:
        self.limits = limits
        self.methods = methods_for(index)
        self.typed_search = TypedSearch(index.melodies)
        self.catalogue = Catalogue(index, limits)
        self.selector = Selector(index.lookup)
        self._melodies, self._selection, self._one_per_tune = index.melodies, EVERY_SONG, False

    def narrowed(self, selection: Selection, *, one_per_tune: bool) -> "Engine":
        """A view of this engine, which ranks only those songs and may fold their versions. It costs nothing to make."""
        view = copy.copy(self)
        view._selection, view._one_per_tune = selection, one_per_tune
        return view

    def method_and_limit(self, method: str, limit: int) -> tuple[str, int]:
        """Both checked, with the defaults in place of "" and 0."""
        if method and method not in METHOD_NAMES:
            raise Refusal(Reason.UNKNOWN_METHOD, f"there is no method {quoted(method)}: use {', '.join(METHOD_NAMES)}")
        check_range("limit", limit, 0, self.limits.matches)
        return method or METHOD_NAMES[0], limit or _DEFAULT_MATCHES

    def rank(self, query: Query, method: str = "", limit: int = 0, allowed: Bools | None = None) -> Ranking:
        """`allowed` has a value for each song, and only those that are true are ranked."""
        method, limit = self.method_and_limit(method, limit)
        if (selected := self._selection.allowed) is not None:
            allowed = selected if allowed is None else allowed & selected
        if not self._one_per_tune:
            return self._rank_songs(query, method, limit, allowed)
        songs = _SONGS_FOR_A_TUNE * limit
        while True:
            ranking = self._rank_songs(query, method, songs, allowed)
            tunes = fold_versions(ranking.matches, self._melodies)
            if len(tunes) >= limit or len(ranking.matches) < songs or songs == _MOST_SONGS:
                return ranking._replace(matches=tunes[:limit])
            songs = min(_GROWTH * songs, _MOST_SONGS)

    def _rank_songs(self, query: Query, method: str, limit: int, allowed: Bools | None) -> Ranking:
        if query.typed:
            if method == METHOD_NAMES[0]:
                return self._rank_typed(query, limit, allowed)
            if query.notes is None:
                raise Refusal(Reason.BAD_NOTES, f"{method} needs pitches: search for a contour with the default method")
            query_forms.check_holds_a_tune(query.track)
        hits, non_tune = self._hits(query, method, limit, allowed)
        if method == METHOD_NAMES[0] and query.track.backing is not Backing.NONE:
            tracked = query.track
            query, hits, non_tune = self._among_other_voices(query, hits, non_tune, limit, allowed)
            if hits and not non_tune:
                non_tune = non_tune_of_match(tracked, self._melodies[hits[0].melody], *hits[0].song_seconds[[0, -1]])
                hits = _discounted(hits) if non_tune else hits
        return Ranking(
            method,
            [self.catalogue.match_of(hit, self._selection) for hit in hits],
            advice(query, best_confidence(hits), non_tune),
            heard=query.track if query.samples is not None or query.notes is not None else None,
            typed=TypedText(reading_words(query.typed[0])) if query.typed else None,
        )

    def _hits(self, query: Query, method: str, limit: int, allowed: Bools | None) -> tuple[list[Hit], NonTune | None]:
        with _faiss_on_this_thread():
            hits = self.methods[method].rank(query, limit, allowed)
        non_tune = None if query.typed else non_tune_of(query.track)
        return _discounted(hits) if non_tune else hits, non_tune

    def _among_other_voices(
        self, query: Query, hits: list[Hit], non_tune: NonTune | None, limit: int, allowed: Bools | None
    ) -> tuple[Query, list[Hit], NonTune | None]:
        """The better of the tracker's result, which is given, and that of hearing the audio as a mix."""
        if is_loud := query.track.backing is Backing.LOUD:
            hits = with_odds(hits, _ODDS_IN_A_MIX)
        if (is_loud or best_confidence(hits) < _SURE) and (mix := query.as_a_mix()):
            with suppress(Refusal):  # there is too little in that line
                mix_hits, mix_non_tune = self._hits(mix, METHOD_NAMES[0], limit, allowed)
                needed = min(best_confidence(hits), _LIKELY) if is_loud else max(best_confidence(hits), _LIKELY)
                if best_confidence(mix_hits) > needed:
                    return mix, mix_hits, mix_non_tune
        return query, hits, non_tune

    def _rank_typed(self, query: Query, limit: int, allowed: Bools | None) -> Ranking:
        tempo_bpm = query.tempo_bpm or DEFAULT_TEMPO_BPM
        hits, fit = self.typed_search.rank(query.typed, tempo_bpm, limit, allowed)
        remedy = typing_advice(fit, hits[0].confidence if hits else 0.0)
        return Ranking(
            METHOD_NAMES[0],
            [self.catalogue.match_of(hit, self._selection) for hit in hits],
            remedy,
            heard=None if query.notes is None else PitchTrack.of_melody(fit.reading.played(tempo_bpm)),
            typed=TypedText(reading_words(fit.reading, query.typed), fit_words(fit, remedy), fit.exact_songs),
        )

    def warm_up(self) -> None:
        """Sends a scale through every method, so that no caller waits for a kernel to load or compile."""
        scale = parse_notes("C4 D4 E4 F4 G4 F4 E4 D4 " * 3, tempo_bpm=240)
        hertz = np.repeat(hertz_of(scale.semitones), SAMPLE_RATE_HZ // 4)
        samples = 0.3 * np.sin(np.cumsum(2 * np.pi * hertz / SAMPLE_RATE_HZ), dtype=np.float32)
        query = replace(query_forms.from_samples(samples), tempo_bpm=240)
        non_tune_of(query.track)
        query_forms.from_file(melody_to_midi(scale), QueryLimits())
        TypedSearch(MelodyTable.of_songs([[scale]])).rank(read_tune("C D E"), DEFAULT_TEMPO_BPM, 1)
        with _faiss_on_this_thread():
            for method in self.methods.values():
                method.warm_up(query, MelodyTable.of_songs([[scale]]))


def _discounted(hits: list[Hit]) -> list[Hit]:
    return [replace(hit, confidence=_NON_TUNE_DISCOUNT * hit.confidence) for hit in hits]


@contextmanager
def _faiss_on_this_thread() -> Iterator[None]:
    """A search is too small to share among cores. Each thread has its own setting, which is the caller's to keep."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
