"""Watching and feeding the topics from a terminal."""
