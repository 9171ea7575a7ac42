"""Chooses the recording that answers a request."""
