"""From a post as typed to the text that the members read."""
