"""The command, its settings, and the services that it starts."""
