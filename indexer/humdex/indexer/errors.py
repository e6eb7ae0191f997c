"""Errors whose message is written for the user."""

from humdex.errors import HumdexError


class IndexerError(HumdexError):
    """A collection or an index that cannot be used as it is."""


class LargeRemoval(IndexerError):
    """An update that was not made, because it would remove many songs."""


class UnusableIndex(IndexerError):
    """A folder that holds no index that this release can open."""


class DamagedIndex(UnusableIndex):
    """An index whose files are no longer as they were written."""
