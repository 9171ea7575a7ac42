"""Joins a listener to a source, and runs the two."""
