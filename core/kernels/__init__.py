"""Compiled inner loops. Each has a NumPy counterpart that the tests hold it to."""


def warm_up() -> None:
    """Compile every kernel, or load it from the cache. None depends on a network's shape."""
    from core.kernels.warming import exercise

    exercise()
