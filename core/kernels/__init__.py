"""Compiled inner loops. Each has a NumPy counterpart that the tests hold it to."""
