"""Telling an update that removes a few songs or details from one that is likely to be a mistake."""

from collections.abc import Sequence

from humdex.indexer.collection.song_list import SongLists
from humdex.indexer.ledger import Ledger
from humdex.indexer.store.catalogue import Song

# Lower values catch more mistakes, and stop more updates that were meant.
_FEW_SONGS = 5
_SMALL_SHARE = 0.1
_EXAMPLES = 5


def songs_missing(songs: Sequence[Song], own: Ledger, other: Ledger) -> list[str]:
    """The paths of those of `own`'s songs that `other` lacks. One that was moved or edited is not missing."""
    here, there = _contents_by_path(own), _contents_by_path(other)
    contents = set(there.values())
    # A file with new contents has been edited, unless it is a namesake in another folder.
    edited = there if own.folder == other.folder or "" in (own.folder, other.folder) else {}
    return [song.path for song in songs if not any(path in edited or here.get(path) in contents for path in song.paths)]


def large_removal(gone: Sequence[str], total: int) -> str:
    """What would be lost, if that is much, or else ""."""
    if _is_large(gone, total) or 0 < len(gone) == total:
        return f"This would remove {len(gone):,} of the index's {total:,} songs ({some_of(gone)})."
    return ""


def lost_details(before: Ledger, now: Ledger, lists: SongLists) -> str:
    """What songs that stay would lose from songs.csv, if that is much or looks like an accident, or else ""."""
    if before.listings == now.listings:
        return ""
    contents = {path: (file.digest, "") for path, file in now.files.items()} | _contents_by_path(now)
    had = {path: listing.cells() for path, listing in before.listings.items() if path in contents and any(listing)}
    still_listed = {contents.get(path) for path in now.listings}
    unlisted = [path for path in had if contents[path] not in still_listed]
    if _is_large(unlisted, len(before.listings)) or (unlisted and not lists.columns):
        return f"{_songs(unlisted)} would lose their details, which songs.csv no longer has ({some_of(unlisted)})."
    has = {path: listing.cells() for path, listing in now.listings.items()}
    for name, last in lists.open_rows.items():
        old, new = had.get(last, {}), has.get(last, {})
        folder = name[: name.rfind("/") + 1]
        lost = [path for path in unlisted if path.startswith(folder)]
        is_shortened = old != new and all(old.get(column, "").startswith(value) for column, value in new.items())
        if lost and (is_shortened or not last):
            return f"{name} ends in the middle of a row, so {_songs(lost)} would lose their details ({some_of(lost)})."
    filled = {column for cells in has.values() for column in cells}
    for column in sorted({column for cells in had.values() for column in cells}):
        holders = [path for path, cells in had.items() if column in cells]
        lost = [path for path in holders if path in has and column not in has[path]]
        is_gone = column not in filled and len(lost) > (column in lists.columns)  # one cell may simply be cleared
        if is_gone or _is_large(lost, len(holders)):
            return f'{_songs(lost)} would lose their "{column}", which songs.csv no longer has ({some_of(lost)}).'
    return ""


def _songs(paths: Sequence[str]) -> str:
    return f"{len(paths):,} song{'s' * (len(paths) > 1)}"


def _contents_by_path(ledger: Ledger) -> dict[str, tuple[str, str]]:
    return {path: (file.digest, song.label) for path, file, song in ledger.songs() if song.usable}


def _is_large(lost: Sequence[str], total: int) -> bool:
    return len(lost) > max(_FEW_SONGS, _SMALL_SHARE * total)


def some_of(items: Sequence[str]) -> str:
    more = f"; and {len(items) - _EXAMPLES:,} more" if len(items) > _EXAMPLES else ""
    return "; ".join(items[:_EXAMPLES]) + more
