"""Inference for the user's own equation: few parameters, perhaps bounded and far from Gaussian.

With so few, NumPy weighs hundreds of points for little more than the cost of one. So every method
here works on a population of them.
"""
