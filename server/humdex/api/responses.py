"""The engine's results, to the API's messages."""

from humdex.indexer.store.catalogue import Song
from humdex.search.results import Match, Ranking
from humdex.search.selection import EVERY_SONG, Selection
from humdex.search.wording import confidence_words
from humdex.v1 import search_pb2 as pb


def search_response(ranking: Ranking, index_generation: str, selection: Selection = EVERY_SONG) -> pb.SearchResponse:
    advice = selection.problem or ranking.advice  # no other hum would help
    response = pb.SearchResponse(index_generation=index_generation, method=ranking.method, advice=advice)
    for match in ranking.matches:
        _write_match(match, response.matches.add())
    if ranking.heard is not None:
        response.heard.semitones.extend(ranking.heard.semitones.tolist())
        response.heard.frames_per_second = ranking.heard.frames_per_second
    if typed := ranking.typed:
        response.typed.CopyFrom(pb.TypedText(reading=typed.reading, fit=typed.fit, exact_songs=typed.exact_songs))
    return response


def _write_match(match: Match, message: pb.Match) -> None:
    hit, song_seconds = match.hit, match.hit.song_seconds.tolist()
    write_song(match.song, message.song)
    message.alignment.query_seconds.extend(hit.query_seconds.tolist())
    message.alignment.song_seconds.extend(song_seconds)
    message.start_seconds, message.end_seconds = max(0, song_seconds[0]), song_seconds[-1]
    message.confidence, message.confidence_words = hit.confidence, confidence_words(hit.confidence)
    message.distance, message.key_shift_semitones = hit.distance, hit.key_shift_semitones
    message.melody = match.melody_of_song
    message.tempo_ratio, message.tempo_bpm = match.tempo_ratio, match.tempo_bpm
    for version in match.versions:
        _write_match(version, message.versions.add())


def write_song(song: Song, message: pb.Song) -> None:
    """In place, because protobuf would copy a message that was made apart."""
    message.path, message.title = song.path, song.title
    message.artist, message.link, message.id = song.artist, song.link, song.id
    message.other_paths.extend(song.other_paths)
    message.is_recording = song.is_recording
    if song.columns:
        message.columns.update(song.columns)
