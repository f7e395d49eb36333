"""The error that a user is meant to read."""


class TamizError(Exception):
    """Something the user can mend. The command prints it as one line and exits non-zero."""
