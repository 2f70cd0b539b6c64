"""What the service stores, as objects."""

from typing import TYPE_CHECKING, Any

from errorbar import _frames
from errorbar._connection import route
from errorbar._errors import Json

if TYPE_CHECKING:
    from errorbar._client import Client


class Record:
    """`json` is the service's whole description."""

    _collection: str

    def __init__(self, client: "Client", json: Json) -> None:
        self.client, self.json = client, json

    @property
    def id(self) -> str:
        return str(self.json["id"])

    @property
    def warnings(self) -> list[Json]:
        """Each with its `code`, `message`, `statement`, `facts` and `remedies`."""
        return list(self.json["warnings"])

    def delete(self) -> None:
        """Delete it from the service."""
        self.client.request("DELETE", self._path())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def _path(self, rest: str = "") -> str:
        return route(self._collection, self.id, rest)


class Dataset(Record):
    """A stored table. It can stand wherever a table can."""

    _collection = "datasets"

    @property
    def name(self) -> str | None:
        name: str | None = self.json["name"]
        return name

    @property
    def row_count(self) -> int:
        return int(self.json["row_count"])

    @property
    def columns(self) -> list[Json]:
        """Each one's `name` and `kind`, and its counts of `missing` and `censored` cells."""
        return list(self.json["columns"])

    def add_rows(self, rows: Any, name: str | None = None, **read: Any) -> "Dataset":
        """A new dataset: these rows, and then `rows`. Keywords are options for reading a file."""
        return self.client._add_rows(self, rows, {"name": name} | read)

    def rename(self, name: str) -> None:
        """Give it another name. Its id stays."""
        self.json = self.client.request("PATCH", self._path(), json={"name": name})

    def delete(self, with_models: bool = False) -> None:
        """Delete it from the service, which refuses if it has models that are not to go with it."""
        self.client.request("DELETE", self._path(), params={"with_models": with_models or None})

    def rows(self, offset: int | None = None, limit: int | None = None) -> Any:
        """The rows as they were read: dates in ISO 8601, and bounds as text such as "<5"."""
        query = {"offset": offset, "limit": limit}
        found = self.client.request("GET", self._path("/rows"), params=query)["rows"]
        return _frames.table(found, self.client.frames)

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<Dataset {self.id}{name}: {self.row_count:,} rows, {len(self.columns):,} columns>"
