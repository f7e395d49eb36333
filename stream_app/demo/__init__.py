"""The whole service in one process, on made-up traffic."""
