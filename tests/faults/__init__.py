"""Runs members under load while things fail, then compares what went in with what came out."""
