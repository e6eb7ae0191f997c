"""The SoundCompass paper's method."""
