"""What a search gives."""

from typing import NamedTuple

from humdex.indexer.store.catalogue import Song
from humdex.music.pitch_track import PitchTrack
from humdex.search.methods.interface import Hit


class Match(NamedTuple):
    """A method's hit, in the terms of its song."""

    hit: Hit
    song: Song
    melody_of_song: int  # 0 is the song's likeliest tune
    tempo_ratio: float  # the query's speed over the song's, or 0 if the passage has no length
    tempo_bpm: float  # 0 for a recording, whose beat is unknown
    versions: tuple["Match", ...] = ()  # other songs of the same tune, if they were folded into this one


class Listed(NamedTuple):
    song: Song
    lyrics_line: str  # the one that matched, if the song was found by its lyrics


class TypedText(NamedTuple):
    """What was made of typed text."""

    reading: str  # how it was read, in English
    fit: str = ""  # how many songs hold it exactly, in English
    exact_songs: int | None = None  # None if the method does not count them


class Ranking(NamedTuple):
    method: str
    matches: list[Match]  # best first, and one to a song
    advice: str
    heard: PitchTrack | None  # None if the query was a pitch track already, or a contour
    typed: TypedText | None = None
