"""A model as one file: its format, and the checks on one that comes from outside."""
