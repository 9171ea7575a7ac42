"""Faults that are aimed at a server."""
