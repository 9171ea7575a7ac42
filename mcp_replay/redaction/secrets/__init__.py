"""What counts as a secret: by its name and value, by its surroundings, or by its shape."""
