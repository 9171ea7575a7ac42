"""Our own small client, on the same transports as the proxy."""
