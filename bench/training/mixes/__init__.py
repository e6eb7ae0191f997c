"""Labelled mixes for the melody network: arrangements played from sound fonts, with simulated singers."""
