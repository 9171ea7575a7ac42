"""`chaos-server`: plays the client's side of a cassette to a server, with faults."""
