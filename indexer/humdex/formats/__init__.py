"""Reading songs: one reader for each file format, the choice of melody, and titles.

Takes a file, and gives its songs as melodies with a title. May import `humdex.audio` and what it may.
"""
