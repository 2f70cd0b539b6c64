"""Pictures of a model. Only `drawing` is for use from outside; it loads Matplotlib."""
