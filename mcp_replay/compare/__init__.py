"""Compares answers and cassettes by what they mean."""
