"""The `explanations` command."""


def explanations() -> None:
    raise NotImplementedError
