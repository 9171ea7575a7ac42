"""The checks of a run of a server."""
