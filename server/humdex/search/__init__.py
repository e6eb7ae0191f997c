"""Ranking: a query against an index, by any of the methods, at once or while the user hums.

`query_forms` makes a `Query`, and `engine.Engine` takes it and gives a `results.Ranking`. `live` does the same for
audio that is still arriving. May import `humdex.indexer` and what it may, and no protobuf.
"""
