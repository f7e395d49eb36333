"""Features that need no torch. Each is computed, in training too, by the part that serves it."""
