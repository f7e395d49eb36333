"""What Tamiz is timed against. The transformers' heads are untrained, which changes nothing about their speed."""
