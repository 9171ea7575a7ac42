"""Keeps secrets out of cassettes and logs. The rules for finding them are in `secrets`."""
