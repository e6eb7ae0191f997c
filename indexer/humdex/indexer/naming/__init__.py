"""The title and artist of each song, from its path, its own text and its neighbours."""
