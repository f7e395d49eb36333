"""Delivering alerts over HTTP."""
