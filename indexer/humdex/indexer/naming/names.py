"""Titles and artists for a whole collection. They depend on nothing but what the collection now holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from humdex.formats.normalised_text import normalised
from humdex.formats.registry import names_a_recording, reader_for_path
from humdex.indexer.naming.file_names import FileName, person_key, readable_text, stem_of, without_track_numbers
from humdex.indexer.naming.folders import Folder, mark_artists

# In a folder with more exceptions than this, a dash may as well stand in "Title - Artist" or "Film - Scene".
_FEW_EXCEPTIONS, _LEAST_SHARE_WITH_DASH = 5, 0.6
_SEVERAL = 3
_FEWEST_OF_A_LABEL = 20  # text that so many files share, and most of their folder, names the set and not the song
_SERIAL = re.compile(r"[\da-f -]*\d[\da-f -]*")
_SHORT_NAME_CHARACTERS = 8  # all that DOS allowed
_BRIEF_TITLE = re.compile(r"[A-Z][A-Z.]{1,5}|[1-9]\d{0,3}|[A-Z][a-z]\D*")  # in an artist's folder: "SOS", "1999", "Go"
_GARBLED = re.compile(r"\ufffd|^[^A-Z]*[a-zà-ÿ][;:,!^][a-z][^A-Z]*$")  # a wrong encoding, or a hand on the keyboard
_NOT_LETTERS = re.compile(r"[\W\d_]+")


class Stated(NamedTuple):
    """What a file says of one of its songs."""

    file_path: str
    label: str = ""
    title: str = ""
    artist: str = ""


class Name(NamedTuple):
    title: str
    artist: str


@dataclass(slots=True)
class _Song:
    stated: Stated
    folder: Folder
    name: FileName
    halves: tuple[FileName, FileName] | None
    has_fields: bool  # for the title and the artist, as a score or a recording has
    artist_key: str
    named_artist: str = ""


def names_of(stated: Sequence[Stated], encoding: str | None) -> list[Name]:
    root, by_folder = Folder(""), defaultdict(list)
    for place, song in enumerate(stated):
        by_folder[song.file_path.rpartition("/")[0]].append(place)
    songs: dict[int, _Song] = {}
    folders = []
    for path, places in by_folder.items():
        folders.append(_songs_in(_folder_at(root, path, encoding), [stated[place] for place in places], encoding))
        songs.update(zip(places, folders[-1], strict=True))
    mark_artists(root)
    known = {person_key(normalised(artist)) for artist in {folder.artist for folder in root.and_below()}}
    known = known.union(song.artist_key for song in songs.values()) - {""}
    for neighbours in folders:
        _take_artists_from_names(neighbours, known)
    false_titles, false_artists = _false_titles(folders), _false_artists(list(songs.values()))
    return [
        Name(_title(song, false_titles), _artist(song, false_artists))
        for song in map(songs.__getitem__, range(len(stated)))
    ]


def _folder_at(root: Folder, path: str, encoding: str | None) -> Folder:
    folder = root
    for step in filter(None, path.split("/")):
        if step not in folder.children:
            folder.children[step] = Folder(readable_text(re.sub(r"(?i)\.zip$", "", step), encoding))
        folder = folder.children[step]
    return folder


@cache
def _states_titles(extension: str) -> bool:
    reader = reader_for_path(extension)
    return bool(reader and reader.states_titles)


def _songs_in(folder: Folder, stated: list[Stated], encoding: str | None) -> list[_Song]:
    """Also notes, in `folder`, what they say about it."""
    stems = [stem_of(song.file_path.rpartition("/")[2], encoding) for song in stated]
    unnumbered = without_track_numbers(stems)
    names = {stem: FileName.of(stem) for stem in set(unnumbered or stems)}
    halves = {stem: name.halves() for stem, name in names.items()}
    songs = [
        _Song(
            song,
            folder,
            names[stem],
            None if song.label else halves[stem],
            _states_titles(song.file_path.rpartition(".")[2]),
            person_key(normalised(song.artist)) if song.artist else "",
        )
        for song, stem in zip(stated, unnumbered or stems, strict=True)
    ]
    sides = [{person_key(half.words) for half in pair} for pair in halves.values() if pair]
    folder.stated_artists = {song.artist_key for song in songs if song.artist_key}.union(*sides)
    folder.has_recordings = any(names_a_recording(song.file_path) for song in stated)
    folder.is_album = unnumbered is not None
    is_mostly_dashed = len(sides) >= max(2, _LEAST_SHARE_WITH_DASH * len(names))
    folder.is_compilation = is_mostly_dashed and not set.intersection(*sides)
    folder.is_one_song = all(name.words.startswith(folder.words) for name in names.values()) and not sides
    return songs


def _take_artists_from_names(neighbours: list[_Song], known: set[str]) -> None:
    """Splits "Artist - Title", where the folder keeps to that form or the artist is known from elsewhere."""
    dashed = [(song, song.halves) for song in neighbours if song.halves]
    if not dashed:
        return
    folder = neighbours[0].folder
    exceptions = sum(song.name.is_readable and not song.halves for song in neighbours)
    is_the_rule = exceptions <= _FEW_EXCEPTIONS or len(dashed) >= _LEAST_SHARE_WITH_DASH * (len(dashed) + exceptions)
    if folder.artist:
        known, is_the_rule = {person_key(normalised(folder.artist))}, False
    # An artist has many songs more often than a song has many artists.
    pairs = {(person_key(first.words), person_key(second.words)) for _, (first, second) in dashed}
    votes = [
        len(pairs) - len({pair[side] for pair in pairs}) + sum(pair[side] in known for pair in pairs) for side in (0, 1)
    ]
    usual_side = int(votes[1] > 2 * votes[0] + 1)
    for song, halves in dashed:
        keys = [person_key(half.words) for half in halves]
        # A single word may be both a band and a title.
        sides = [usual_side] if keys[usual_side] in known else []
        if keys[1 - usual_side] in known and (folder.artist or " " in keys[1 - usual_side]):
            sides.append(1 - usual_side)
        if sides or is_the_rule:
            side = sides[0] if sides else usual_side
            song.named_artist, song.name = halves[side].text, halves[1 - side]._replace(is_readable=True)


def _false_titles(folders: list[list[_Song]]) -> set[str]:
    """Text that unrelated files share, such as a sequencer's default or the title of a template."""
    false = set()
    names: dict[str, list[FileName]] = defaultdict(list)
    for neighbours in folders:
        titled = [song for song in neighbours if song.stated.title and not song.has_fields]
        for song in titled:
            names[song.stated.title].append(song.name)
        if len(titled) >= _FEWEST_OF_A_LABEL:
            title, count = Counter(song.stated.title for song in titled).most_common(1)[0]
            if count >= max(_FEWEST_OF_A_LABEL, len(neighbours) / 2):
                false.add(title)
    for title, bearers in names.items():
        if len(bearers) >= _SEVERAL:
            # Files that are only numbered may well be variants of one song.
            words = normalised(title)
            letters = {_NOT_LETTERS.sub("", name.words) for name in bearers if not _SERIAL.fullmatch(name.words)}
            unrelated = sum(not _abbreviates(each, words) for each in letters)
            if unrelated >= max(_SEVERAL, len(letters) / 2):
                false.add(title)
    return false


def _false_artists(songs: list[_Song]) -> set[str]:
    """Whoever signs the files of several other artists, and has none of their own, only made the files."""
    credited = defaultdict(set)
    for song in songs:
        if song.artist_key and (artist := song.named_artist or song.folder.artist):
            credited[song.artist_key].add(person_key(normalised(artist)))
    return {key for key, artists in credited.items() if len(artists) >= _SEVERAL and key not in artists}


def _abbreviates(letters: str, words: str) -> bool:
    remaining = iter(words)
    return all(letter in remaining for letter in letters)


def _title(song: _Song, false_titles: set[str]) -> str:
    name, own = song.name, song.stated.title
    if song.stated.label:  # the file's name is that of the whole book
        return own or f"{name.text} {song.stated.label}"
    if song.has_fields or not own or own == name.text:
        return own or name.text
    return own if own not in false_titles and _says_more(own, name, bool(song.folder.artist)) else name.text


def _says_more(own: str, name: FileName, is_by_an_artist: bool) -> bool:
    """Whether a file's own text is a better title than its name."""
    words = normalised(own)
    if words.replace(" ", "") == name.words.replace(" ", ""):
        return _has_both_cases(own) and not (name.is_readable and _has_both_cases(name.text))
    if _GARBLED.search(own) or (own.islower() and " " not in own and not _SERIAL.fullmatch(name.words)):
        return False
    is_short_name = len(name.text) <= _SHORT_NAME_CHARACTERS and " " not in name.words
    is_cut_from_own = words[:1] == name.words[:1] and _abbreviates(name.words, words) and " " in words
    if is_short_name and is_cut_from_own and name.words not in words.split():  # as Windows shows one: "Sundaygi"
        return True
    return not (name.is_readable or (is_by_an_artist and _BRIEF_TITLE.fullmatch(name.text)))


def _has_both_cases(text: str) -> bool:
    return not (text.islower() or text.isupper())


def _artist(song: _Song, false_artists: set[str]) -> str:
    from_path = song.named_artist or song.folder.artist
    if song.has_fields:
        return song.stated.artist or from_path
    # Some karaoke headers repeat the title where the artist belongs.
    if from_path or song.artist_key in false_artists or song.artist_key == person_key(song.name.words):
        return from_path
    return song.stated.artist
