"""Telling a file that a copy left halfway from one that was edited."""

from humdex.formats.reader import Format, SongInFile
from humdex.indexer.earlier_index import EarlierIndex
from humdex.indexer.ledger import FileRecord, SongRecord
from humdex.indexer.reading import FileContents
from humdex.indexer.store.catalogue import packed_lyrics


def is_spoilt(
    earlier: EarlierIndex, before: FileRecord, now: FileRecord, contents: FileContents, reader: Format
) -> bool:
    """Whether the file cannot be read, or has changed into what a copy leaves when it stops halfway."""
    if now.digest == before.digest:
        return False
    if not now.is_whole and not now.usable:
        return True
    if reader.marks_its_end:
        return before.is_whole and not now.is_whole
    return _stops_inside_a_tune(earlier, before, now, contents.songs[-1])


def _stops_inside_a_tune(earlier: EarlierIndex, before: FileRecord, now: FileRecord, last: SongInFile) -> bool:
    """Deleting tunes leaves the last one as it was. An edit seldom shows more than one of the signs of a cut."""
    place = len(now.songs) - 1
    rest = before.songs[place:]
    if not rest or now.songs[:place] != before.songs[:place]:
        return False
    if any(_is_intact(earlier, before.key(song), song, last) for song in rest):
        return False
    if last.melodies and last.title != rest[0].title:
        return False
    has_lost_tunes = len(rest) > 1
    has_lost_notes = sum(map(len, last.melodies)) < sum(map(len, earlier.melodies_of(before.key(rest[0]))))
    has_lost_its_ending = not now.is_whole and (before.is_whole or has_lost_tunes)
    return has_lost_tunes + has_lost_notes + has_lost_its_ending >= 2


def _is_intact(earlier: EarlierIndex, key: str, song: SongRecord, now: SongInFile) -> bool:
    if not song.usable:
        return not now.melodies and (now.label or song.label, now.problem) == (song.label, song.problem)
    return earlier.has_song(key, now.melodies) and (
        not earlier.lyrics or earlier.lyrics[earlier.song_by_key[key]] == packed_lyrics(now.lyrics)
    )
