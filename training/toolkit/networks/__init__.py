"""Everything in the toolkit that needs torch."""
