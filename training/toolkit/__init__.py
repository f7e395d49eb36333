"""Features, members and ensembles that compose, and the flow that turns a recipe into a bundle."""
