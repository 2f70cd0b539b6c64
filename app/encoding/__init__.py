"""From typed columns to a model's inputs and target."""
