"""Numba's compiler settings, and explicit SIMD vectors for the kernels to be written in."""
