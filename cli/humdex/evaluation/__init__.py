"""Measures accuracy and latency on queries whose answers are known.

Takes a table of queries and a `Library`, and gives a `Summary`. May import `humdex.library` and what it may.
"""
