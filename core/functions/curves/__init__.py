"""The user's own equation as a function, and the search for its parameters."""
