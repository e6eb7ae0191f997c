"""MusicXML scores: partwise or timewise, plain or compressed."""
