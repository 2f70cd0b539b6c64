"""Modes, and the Gaussians about them."""
