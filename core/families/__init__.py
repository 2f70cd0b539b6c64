"""The kinds of function that a posterior ranges over."""
