"""Answering a client from a cassette. No I/O."""
