"""Runs the user's client against a server with faults, and gives each run a verdict."""
