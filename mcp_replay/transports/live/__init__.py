"""Connections to live servers, on each transport."""
