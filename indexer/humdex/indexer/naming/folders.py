"""Which folders are named after artists, and not after genres, disks, years or albums."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from humdex.formats.normalised_text import normalised
from humdex.indexer.naming.file_names import person_key

# A name made only of these words, of numbers and of single letters, is a category. A final "s" is passed over.
_CATEGORY_WORDS = """
    and the of for to by my our all n new old best top hit greatest favourite favorite popular classic oldie
    midi mid kar karaoke abc xml musicxml mxl score sheet music musique musik musica song tune track file folder book
    songbook tunebook collection library archive pack set setlist playlist list artist band singer composer album single
    genre cd dvd disc disk drive usb vol volume part box side batch download import export upload backup copy temp tmp
    test demo sample example draft done todo original converted edited clean final data public private shared desktop
    document rock pop jazz blues soul funk disco dance techno trance house electronic edm ambient metal heavy hard soft
    punk indie alternative grunge country western folk bluegrass reggae ska rap hip hop hiphop rnb rb roll swing big
    ragtime latin salsa tango bossa nova samba classical baroque romantic renaissance medieval early modern contemporary
    opera musical show broadway film movie tv television theme soundtrack ost game video videogame anime cartoon world
    gospel hymn carol christian church sacred worship praise religious spiritual choir choral christmas xmas holiday
    easter halloween wedding birthday party night kid children nursery rhyme lullaby lullabie school national anthem
    patriotic military march marche waltz waltze polka jig reel hornpipe air session ballad love slow fast easy
    listening standard medley duet solo instrumental vocal piano guitar organ violin fiddle flute brass string drum
    beginner intermediate advanced lesson practice request male female schlager volksmusik chanson jpop kpop cpop
    enka mandopop cantopop bollywood celtic international foreign english irish scottish welsh british american french
    german dutch italian spanish portuguese brazilian russian polish swedish greek turkish arabic hebrew indian hindi
    chinese mandarin cantonese taiwanese japanese korean thai vietnamese filipino african deutsch francais espanol
    italiano monday tuesday wednesday thursday friday saturday sunday
"""
_CATEGORIES = frozenset(_CATEGORY_WORDS.split())
# Folders that sort files by format or origin stand beside artists as readily as beside genres.
_STORAGE_WORDS = """
    my new old midi mid kar karaoke abc xml musicxml mxl score sheet music song tune file book songbook tunebook archive
    pack download import export upload backup copy temp tmp test demo sample draft
"""
_STORAGE = frozenset(_STORAGE_WORDS.split())
_NUMBER_NAME = re.compile(r"\d+[a-z]{2,3}")  # "10cc" and "2pac" have no first letter to write as a capital
_NUMBERED = re.compile(r"(?:cd|dvd|dis[ck]|vol|part|set|box)?\d+(?:s|er|th)?|.")
_DISC = re.compile(r"(?:cd|dis[ck]|side|part|vol(?:ume)?) ?(?:\d+|[a-d])")
# These stand among artists as well as among genres, so they say nothing of their neighbours.
_CATCH_ALL = re.compile(
    r"(?:various|va$|v a$|misc|others?$|unknown|unsorted|untitled|assorted|compilations?$|divers|varios|vari$"
    r"|artisti vari|verschiedene|traditional|anonymous|new folder).*"
)

_LEAST_SHARE_OF_NAMES = 2 / 3
_FEWEST_NAMES_AMONG_CATEGORIES = 3
_MOST_ALBUMS = 40  # a folder with more subfolders is a collection
_FEWEST_WITNESSES, _LEAST_AGREEING_SHARE = 3, 0.25  # files often state a songwriter, or whoever sequenced them
_LEAST_WITNESSED_SHARE = 0.05  # among many folders, a few titles have a dash that names no artist


@dataclass(eq=False)
class Folder:
    name: str
    children: dict[str, "Folder"] = field(default_factory=dict)
    stated_artists: set[str] = field(default_factory=set)  # `person_key`s, from its files' names and their own text
    is_album: bool = False  # its files have track numbers
    has_recordings: bool = False
    is_compilation: bool = False  # its files are named after several artists
    is_one_song: bool = False  # its files all bear its name
    artist: str = ""

    @cached_property
    def words(self) -> str:
        return normalised(self.name)

    @property
    def is_catch_all(self) -> bool:
        return bool(_CATCH_ALL.fullmatch(self.words))

    @property
    def is_storage(self) -> bool:
        return all(word.removesuffix("s") in _STORAGE for word in self.words.split())

    @property
    def is_lower_case(self) -> bool:
        return self.name.islower() and not _NUMBER_NAME.fullmatch(self.name)

    @cached_property
    def is_category(self) -> bool:
        if not self.name.isascii() and len(self.name) > 1 and not self.words.isascii():
            return False  # a name in a script whose characters each count as a word
        return self.is_catch_all or all(
            word in _CATEGORIES or word.removesuffix("s") in _CATEGORIES or _NUMBERED.fullmatch(word)
            for word in self.words.split()
        )

    @property
    def is_disc(self) -> bool:
        return bool(_DISC.fullmatch(self.words))

    @property
    def is_an_artists_album(self) -> bool:
        """Among recordings, that may be "Greatest Hits", or a folder of discs."""
        discs = [child for child in self.children.values() if child.is_disc]
        if any(folder.has_recordings and folder.is_album for folder in (self, *discs)):
            return not self.is_disc
        return self.is_album and not self.is_category

    @property
    def is_confirmed(self) -> bool:
        """Whether a file in it names it as the artist."""
        key = person_key(self.words)
        return not self.is_compilation and any(key in folder.stated_artists for folder in self.and_below())

    @property
    def has_witnesses(self) -> bool:
        return any(folder.stated_artists for folder in self.and_below())

    @property
    def could_be_artist(self) -> bool:
        holds_artists = len(self.children) > _MOST_ALBUMS or any(
            child.is_confirmed and child.words != self.words for child in self.children.values()
        )
        return not (self.is_category or self.is_compilation or holds_artists)

    def and_below(self) -> Iterator["Folder"]:
        waiting = [self]
        while waiting:
            yield (folder := waiting.pop())
            waiting += folder.children.values()


def mark_artists(root: Folder) -> None:
    """Sets `artist` on each artist's folder and on those below it.

    A name alone cannot tell "Queen" from "Wedding", so a level of folders is judged as a whole. The subfolders of
    categories make one level, as in `A/ABBA` and `Q/Queen`.
    """
    levels = [list(root.children.values())]
    while levels:
        level = levels.pop()
        artists = _artists_among(level)
        for artist in artists:
            for folder in artist.and_below():
                folder.artist = artist.name
        others = [folder for folder in level if folder not in artists and folder.children]
        levels += [list(folder.children.values()) for folder in others if not folder.is_category]
        if pooled := [child for folder in others if folder.is_category for child in folder.children.values()]:
            levels.append(pooled)


def _artists_among(level: Sequence[Folder]) -> set[Folder]:
    possible = [folder for folder in level if folder.could_be_artist]
    confirmed = {folder for folder in possible if folder.is_confirmed}
    named = [folder for folder in possible if not (folder.is_lower_case or folder.is_album or folder.is_one_song)]
    with_albums = {folder for folder in named if any(child.is_an_artists_album for child in folder.children.values())}
    likely = confirmed.union(named)
    witnessed = sum(folder.has_witnesses for folder in likely)
    is_witnessed = witnessed >= max(_FEWEST_WITNESSES, _LEAST_WITNESSED_SHARE * len(likely))
    if is_witnessed and len(confirmed) < _LEAST_AGREEING_SHARE * witnessed:
        return confirmed
    if not _are_enough_names(len(likely), level):
        return confirmed | with_albums
    # Among artists, one whose tracks are numbered, or whose only song bears its name, is no exception.
    return confirmed.union(folder for folder in possible if not folder.is_lower_case)


def _are_enough_names(names: int, level: Sequence[Folder]) -> bool:
    """Where known genres outnumber the names, those are likely to be genres too."""
    telling = [folder for folder in level if not folder.is_catch_all]
    if names >= max(2, _LEAST_SHARE_OF_NAMES * len(telling)):
        return True
    unknown = sum(not folder.is_category for folder in telling)
    genres = sum(folder.is_category and not folder.is_storage for folder in telling)
    return names >= max(_FEWEST_NAMES_AMONG_CATEGORIES, _LEAST_SHARE_OF_NAMES * unknown) and names > genres
