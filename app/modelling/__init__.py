"""Specs and tables to the objects of the core, and its results back to the user's terms."""
