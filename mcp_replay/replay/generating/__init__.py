"""`--on-miss generate`: makes up results that are valid for a tool's output schema."""
