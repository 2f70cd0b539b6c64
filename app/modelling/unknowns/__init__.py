"""A model's weights and formulas of them, and the expansion of an energy."""
