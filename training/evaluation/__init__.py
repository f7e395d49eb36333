"""Scoring a bundle against gold labels: the figures, the HTML report and the model card's audit."""
