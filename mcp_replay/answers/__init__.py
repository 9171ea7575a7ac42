"""Written answers: what the user says that a tool answers."""
