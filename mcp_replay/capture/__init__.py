"""Records and replays the connections that a client opens by itself."""
