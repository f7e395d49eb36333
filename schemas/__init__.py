"""Posts, events and the shapes that platforms send them in."""
