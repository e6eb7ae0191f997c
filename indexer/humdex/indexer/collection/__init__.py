"""The user's folder: its files, its archives and its songs.csv."""
