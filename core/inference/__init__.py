"""Methods that find a posterior. They know a model only by its parts."""
