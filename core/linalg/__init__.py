"""Factorised matrices: Jacobians, and covariances of weights."""
