"""Checks against what other programs write and read."""
