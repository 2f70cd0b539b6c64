"""The `inversions` command."""


def inversions() -> None:
    raise NotImplementedError
