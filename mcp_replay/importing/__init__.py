"""`import`: turns traffic that another program has saved into takes."""
