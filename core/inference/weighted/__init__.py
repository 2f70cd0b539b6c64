"""Weighted points: grids and importance sampling."""
