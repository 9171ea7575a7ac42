"""The cassette file: its format, reading, writing and editing."""
