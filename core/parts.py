"""Parts of a model: each kind is registered, and stored, under its `kind` tag."""

from abc import ABC
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar, Self, TypeVar

Kind = TypeVar("Kind", bound=type["Part"])


class Part(ABC):
    """Each direct subclass, such as `Function`, has its own `kinds`."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Self]]]

    def __init_subclass__(cls) -> None:
        if Part in cls.__bases__:
            cls.kinds = {}

    @classmethod
    def register(cls, kind: Kind) -> Kind:
        """A class decorator."""
        cls.kinds[kind.kind] = kind  # type: ignore[assignment]
        return kind

    def to_json(self) -> dict[str, Any]:
        """For a dataclass of numbers, strings, and tuples or plain dataclasses of them."""
        own = ((field.name, getattr(self, field.name)) for field in fields(self))  # type: ignore[arg-type]
        return {"kind": self.kind, **{name: vars(v) if is_dataclass(v) else v for name, v in own}}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        frozen = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
        return cls.kinds[fields["kind"]].from_fields({k: frozen[k] for k in fields if k != "kind"})

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """Where a part that holds other parts restores them."""
        return cls(**fields)
