"""The range of a metronome. It is apart from `units` so that the command line can read it without loading NumPy."""

SLOWEST_BPM, FASTEST_BPM = 30, 300
