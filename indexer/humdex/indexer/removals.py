"""Telling an update that removes a few songs from one that is likely to be a mistake."""

from collections.abc import Sequence

from humdex.indexer.earlier_index import EarlierIndex
from humdex.indexer.ledger import Ledger

# Lower values catch more mistakes, and stop more updates that were meant.
_FEW_SONGS = 5
_SMALL_SHARE = 0.1
_EXAMPLES = 5


def large_removal(earlier: EarlierIndex, ledger: Ledger) -> str:
    """What going from `earlier` to `ledger` would lose, if that is much, or else ""."""
    before, after = _contents_by_path(earlier.ledger), _contents_by_path(ledger)
    contents = set(after.values())
    # A file with new contents has been edited, unless it is a namesake in another folder.
    edited = after if earlier.ledger.folder in ("", ledger.folder) else {}
    gone = [
        song.path
        for song in earlier.songs
        if not any(path in edited or before.get(path) in contents for path in song.paths)
    ]
    if _is_large(gone, len(earlier.songs)) or 0 < len(gone) == len(earlier.songs):
        return f"This would remove {len(gone):,} of the index's {len(earlier.songs):,} songs ({some_of(gone)})."
    still_listed = {after.get(path) for path in ledger.listings}
    unlisted = [path for path in earlier.ledger.listings if path in after and after[path] not in still_listed]
    if _is_large(unlisted, len(earlier.ledger.listings)):
        return f"{len(unlisted):,} songs would lose their details, which songs.csv no longer has ({some_of(unlisted)})."
    return ""


def _contents_by_path(ledger: Ledger) -> dict[str, tuple[str, str]]:
    return {path: (file.digest, song.label) for path, file, song in ledger.songs() if song.usable}


def _is_large(lost: Sequence[str], total: int) -> bool:
    return len(lost) > max(_FEW_SONGS, _SMALL_SHARE * total)


def some_of(items: Sequence[str]) -> str:
    more = f"; and {len(items) - _EXAMPLES:,} more" if len(items) > _EXAMPLES else ""
    return "; ".join(items[:_EXAMPLES]) + more
