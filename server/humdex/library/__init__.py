"""humdex inside another program: building an index, and searching it with no server.

Takes and gives what `humdex.client.Client` does. May import that, `humdex.api` and what they may, and not the server.
"""

from humdex.client import ClientError, SearchError
from humdex.indexer.build import build_index
from humdex.indexer.errors import IndexerError, LargeRemoval
from humdex.library.library import Library

__all__ = ["ClientError", "IndexerError", "LargeRemoval", "Library", "SearchError", "build_index"]
