"""Scoring records again, under the event ids that they had the first time."""
