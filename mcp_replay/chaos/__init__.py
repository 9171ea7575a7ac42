"""Runs the user's client against a server of ours, and judges it."""
