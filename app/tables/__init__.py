"""Reading tables as people have them, and turning their columns into a model's inputs."""
