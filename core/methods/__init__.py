"""Ways to turn a problem into a weighted set of hypotheses."""
