"""Bayesian learning on arrays. Its Python modules are private: the HTTP API is the contract."""
