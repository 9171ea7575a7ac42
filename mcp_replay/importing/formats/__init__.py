"""One module for each format. It has a `TITLE`, and the functions `recognises` and `read`."""
