"""The kinds of fault that are aimed at a server, by family."""
