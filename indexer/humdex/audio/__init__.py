"""Hearing: decoding, the choice of a channel, the spectrum, pitch candidates and the tracker.

Takes audio files and raw PCM, and gives a `PitchTrack`. May import `humdex.music` and `humdex.errors`.
"""
