"""Runs a pipeline in processes of its own, for as long as one client or test runs."""
