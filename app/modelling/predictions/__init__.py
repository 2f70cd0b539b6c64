"""A model's predictions and scores for a table, and the warnings that go with them."""
