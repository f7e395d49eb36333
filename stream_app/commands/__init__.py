"""One module for each `tamiz` command."""
