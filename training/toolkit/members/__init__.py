"""Members that need no torch."""
