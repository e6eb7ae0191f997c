"""Measures accuracy and latency on queries whose answers are known."""
