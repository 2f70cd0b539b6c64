"""Compiled twins of what distributions work out for each row."""
