"""Listeners, which face clients, and sources, which face live servers."""
