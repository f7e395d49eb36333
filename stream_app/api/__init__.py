"""HTTP: the server that every command shares, and scoring through it."""
