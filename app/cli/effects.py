"""The `effects` command."""


def effects() -> None:
    raise NotImplementedError
