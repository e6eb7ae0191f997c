"""Recordings as songs: their containers, their tags, and their sound as a stream."""
