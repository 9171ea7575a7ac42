"""A client for `chaos-server`, which sends exactly what it is told to, and keeps what it sees."""
