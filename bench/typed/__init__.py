"""Typed tunes: how often random passages are found, how sure the answers are, and how long they take."""
