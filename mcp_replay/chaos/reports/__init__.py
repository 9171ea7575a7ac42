"""The results of `chaos`, in each format."""
