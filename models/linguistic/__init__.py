"""Named features of a text's style and wording, for the `linguistic` and `negation` parts."""
