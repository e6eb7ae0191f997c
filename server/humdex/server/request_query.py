"""Only because the released docs/papers.md imports `query_of` from here."""

from humdex.api.request_query import query_of as query_of
