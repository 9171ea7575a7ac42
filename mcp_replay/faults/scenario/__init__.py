"""Scenario files: their format, loading and writing, and when a rule is due."""
