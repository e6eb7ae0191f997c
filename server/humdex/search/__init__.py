"""Ranking: a query against an index, by any of the methods, at once or while the user hums.

Takes a `Query` and an `Index`, and gives ranked songs. May import `humdex.indexer` and what it may, and no protobuf.
"""
