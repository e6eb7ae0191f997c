"""Indexing: a folder of songs to the index on disk, and opening that index.

Takes a folder, and gives an `Index` of songs, melodies and windows. May import `humdex.formats` and what it may.
"""
