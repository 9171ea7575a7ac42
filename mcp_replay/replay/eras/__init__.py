"""Serves a client of one protocol era from recordings of the other."""
