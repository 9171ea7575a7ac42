"""Makes a new recording look as much like the old one as it can, for a small diff.

The result is always the new recording: its lines, under the old labels and on the old clock. An
old line is kept only where it says what the new one says under those labels.
"""
