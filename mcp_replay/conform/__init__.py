"""`conform` and `verify`: whether a server follows the protocol."""
