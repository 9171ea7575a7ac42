"""What `chaos` looks for in a run of a client. `registry` names each check."""
