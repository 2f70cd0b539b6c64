"""Metropolis and Hamiltonian Monte Carlo."""
