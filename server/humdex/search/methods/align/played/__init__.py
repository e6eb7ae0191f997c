"""Finds a tune that is played among other voices, where no one line through the mix is all of it.

The tune's notes are nearly always among the mix's few likely pitches, and musicians keep time and key. So many lines
are drawn through those pitches to find places, and each place is then judged against all of the pitches.
"""
