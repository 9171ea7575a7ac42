"""An HTTP(S) proxy that hands one server's requests to our own listener."""
