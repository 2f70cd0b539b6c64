"""Which models to fit, and how to blend them, from the training rows alone."""
