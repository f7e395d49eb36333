"""A user's file of labelled posts: the settings that describe it, and its reading into a dataset."""
