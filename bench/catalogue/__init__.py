"""Measures titles and artists, and the lookup of words."""
