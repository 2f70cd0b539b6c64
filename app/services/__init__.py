"""Use cases, one a function. Routes translate; services decide."""
