"""The `optima` command."""


def optima() -> None:
    raise NotImplementedError
