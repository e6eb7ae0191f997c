"""Standard MIDI files: their events, their parts, and writing a melody as one."""
