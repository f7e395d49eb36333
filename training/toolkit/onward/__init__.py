"""Going on from an existing bundle, with no download."""
