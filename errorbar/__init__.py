"""Errorbar: predictions with error bars. Importing this package loads none of the service."""
