"""What ABC and MusicXML share: a score as written, and how it is played."""
