"""The web workbench. Its API is private."""
