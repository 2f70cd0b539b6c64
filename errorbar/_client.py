"""The client: tables and fits, and the questions that take several models or none."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

from errorbar import _frames, _tables
from errorbar._cells import jsonable
from errorbar._connection import Connection, route
from errorbar._display import Picture
from errorbar._errors import Json, warn
from errorbar._model import Model, Options, Plot
from errorbar._private import PrivateService
from errorbar._records import Dataset
from errorbar._remedies import TAGS
from errorbar._tables import Source, Table

Frames = Literal["pandas", "polars"] | None

_PAGE = 1000


class Client(Connection):
    """A connection to a service.

    `url` and `key` default to ERRORBAR_URL and ERRORBAR_API_KEY. With no address, the client uses
    the service at http://127.0.0.1:8000 or, if none runs there, a private one that stops at exit.

    `frames` names a library whose data frames all tables come back as. `progress` shows a bar in a
    terminal or a notebook. `patience` is the most seconds that a request waits for a busy service.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        frames: Frames = None,
        progress: bool = True,
        patience: float = 60.0,
    ) -> None:
        if frames not in (None, "pandas", "polars"):
            raise ValueError("`frames` is 'pandas', 'polars' or None.")
        super().__init__(url, key, patience)
        self.frames, self.progress = frames, progress

    @classmethod
    def private(cls, data_dir: str | os.PathLike[str] | None = None, **options: Any) -> Self:
        """A client with a service of its own, whatever else runs. `close` or exit stops it.

        Its tables and models go when it stops, unless they are kept in a `data_dir`.
        """
        client = cls(**options)
        folder = None if data_dir is None else Path(data_dir).expanduser().absolute()
        client._private = PrivateService(secrets.token_hex(8), folder)
        return client

    def close(self) -> None:
        """Stop the service of `Client.private`. Other services go on."""
        if self._private and self._private.name:
            self._private.stop()

    def upload(self, table: Table, name: str | None = None, **read: Any) -> Dataset:
        """Store a table. Keywords are options for reading it, such as `sheet` or `decimal`."""
        source = _tables.read(table)
        if source.dataset_id:
            raise TypeError("This table is stored already. `Client.dataset` describes it.")
        dataset = self._upload(source, {"name": name} | read)
        warn(dataset.warnings)
        return dataset

    def fit(
        self, table: Table, target: Any, *, wait: bool = True, read: Options = None, **fields: Any
    ) -> Model:
        """Fit a model, or get the one that the same request has given before.

        `target` is a column's name, or one value for each row. Keywords are fields of the request,
        such as `group="batch"`, `family="linear"` or `noise={"kind": "known", "column": "se"}`.
        `read` holds the options for reading a file.
        """
        request, source, read_warnings = self._model_request(table, target, read, fields)
        try:
            reply = self.request("POST", "/v1/models", json=request, params={"wait": 0})
            model = Model(self, reply, source.library)
            if wait:
                told = model.wait().warnings
                read_warnings = [each for each in read_warnings if each not in told]
        finally:  # How a table was read often explains a refusal.
            warn(read_warnings)
        return model

    def plan(
        self, table: Table, target: Any = None, *, read: Options = None, **fields: Any
    ) -> Json:
        """What `fit` would do with these arguments: its `task`, `outcome` and `columns`.

        The table is stored, and nothing is fitted. Without a `target`, a usable one is picked.
        """
        request, _, told = self._model_request(table, target, read, fields)
        try:
            plan = self.request("POST", "/v1/plans", json=request)
            told = [*told, *plan["warnings"]]
        finally:
            warn(told)
        return plan

    def model(self, model_id: str) -> Model:
        """A stored model, by its id or a name. It stays that model when the name moves on."""
        return Model(self, self.request("GET", route("models", model_id)))

    def dataset(self, dataset_id: str) -> Dataset:
        """A stored table."""
        return Dataset(self, self.request("GET", route("datasets", dataset_id)))

    def models(self, limit: int | None = None, **query: Any) -> list[Model]:
        """The stored models, newest first. Takes `q`, words to search for, and `dataset_id`."""
        return [Model(self, each) for each in self._listed("/v1/models", limit, query)]

    def datasets(self, limit: int | None = None, **query: Any) -> list[Dataset]:
        """The stored tables, newest first. Takes `q`, words to search for in their names."""
        return [Dataset(self, each) for each in self._listed("/v1/datasets", limit, query)]

    def jobs(self, limit: int | None = None, **query: Any) -> list[Json]:
        """The jobs, newest first; with `status="running"`, only those."""
        return list(self._listed("/v1/jobs", limit, query))

    def names(self, limit: int | None = None) -> list[Json]:
        """The names of models, newest first, each as `name` gives it."""
        return list(self._listed("/v1/names", limit, {}))

    def name(self, name: str) -> Json:
        """A name's `model_id`, and its `history`, newest first."""
        return self.request("GET", route("names", name))

    def set_name(self, name: str, model: Model | str) -> Json:
        """Point a name at a model. It then stands for the model's id, for every client."""
        return self.request("PUT", route("names", name), json=self._fields({"model_id": model}))

    def roll_back(self, name: str) -> Json:
        """Point a name at the model before its present one. A second call undoes the first."""
        if len(history := self.name(name)["history"]) < 2:
            raise ValueError(f"The name {name!r} has had no other model.")
        return self.set_name(name, history[1]["model_id"])

    def delete_name(self, name: str) -> None:
        """Delete a name with its history. Its model stays."""
        self.request("DELETE", route("names", name))

    def import_model(self, file: bytes | str | os.PathLike[str]) -> Model:
        """Store a model that `Model.export` wrote, under the id that it had."""
        content = file if isinstance(file, bytes) else Path(file).expanduser().read_bytes()
        return Model(self, self.request("POST", "/v1/imports", content=content))

    def compare(
        self,
        models: Iterable[Model | str],
        rows: Table = None,
        *,
        read: Options = None,
        **fields: Any,
    ) -> Any:
        """Rank models of one target: a row for each, the best first.

        They are scored on `rows`, which are stored. Without any, they must share their own rows.
        """
        listed, library = list(models), None
        if rows is not None:
            source = _tables.read(rows)
            fields["dataset_id"], library = self._stored(source, read), source.library
        request = self._fields(fields | {"model_ids": listed})
        reply = self._ask("POST", "/v1/comparisons", json=request)
        return _frames.table(reply["models"], self._library_of(listed) or library)

    def average(
        self,
        models: Iterable[Model | str],
        weights: Literal["evidence", "stacking"] | None = None,
        **fields: Any,
    ) -> Model:
        """Blend models of the same rows and target into a new one."""
        listed = list(models)
        request = self._fields(fields | {"model_ids": listed, "weights": weights})
        reply = self.request("POST", "/v1/averages", json=request)
        return Model(self, reply, self._library_of(listed)).wait()

    def optimize(
        self,
        objective: Options = None,
        *,
        constraints: Iterable[Mapping[str, Any]] = (),
        bounds: Options = None,
        plot: Plot = False,
        **fields: Any,
    ) -> Any:
        """The best settings, a row for each. Also takes `count`, `confidence` and `level`.

        `objective` is such as `{"model_id": model, "goal": "maximize"}`; without one, the chance of
        meeting the constraints is maximized. A constraint is such as `{"model_id": model,
        "above": 62}`, and `bounds` such as `{"hours": {"upper": 12}, "kiln": {"value": "B"}}`.
        """
        limits = list(constraints)
        request = self._fields(
            fields | {"objective": objective, "constraints": limits, "bounds": bounds}
        )
        if plot:
            return self._draw("/v1/optima", request, plot)
        found = self._ask("POST", "/v1/optima", json=request)["optima"]
        library = self._library_of(each.get("model_id") for each in (objective or {}, *limits))
        return _frames.table(found, library, flat=map(_frames.optimum, found))

    def expand(self, energy: str, **fields: Any) -> Json:
        """The Taylor and Laplace approximation of a formula of one variable, about its minimum."""
        return self._ask("POST", "/v1/expansions", json=self._fields(fields | {"energy": energy}))

    def example(self) -> bytes:
        """A made-up table to try, as a CSV file: the `strength` of tiles fired in three kilns."""
        return self._bytes("GET", "/v1/example.csv", "text/csv")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client: {self._place()}>"

    def __getstate__(self) -> Json:
        """Only what was given: an address or a key from the environment is read there again."""
        state: Json = {"url": self._given_url, "key": self._given_key, "frames": self.frames}
        state |= {"progress": self.progress, "patience": self.patience}
        if self._private and self._private.name:
            state["private"] = self._private.name, self._private.data_dir
        return state

    def __setstate__(self, state: Json) -> None:
        Client.__init__(self, **{k: v for k, v in state.items() if k != "private"})
        if "private" in state:
            self._private = PrivateService(*state["private"])

    def __deepcopy__(self, _: object) -> Self:
        """The clones of an estimator keep talking to one service."""
        return self

    def _model_request(
        self, table: Table, target: Any, read: Options, fields: Json
    ) -> tuple[Json, Source, list[Json]]:
        """The request, its table, which is stored by now, and the warnings of reading that."""
        request = self._fields(fields)
        for name, tag in TAGS.items():
            if isinstance(request.get(name), str):
                request[name] = {tag: request[name]}
        named = isinstance(target, str | int | None)
        source = _tables.read(table, _tables.names_in(request | {"target": named and target}))
        if not named:
            source, target = source.with_target(target)
        request["target"] = None if target is None else str(target)
        if source.dataset_id or source.rows == []:
            _refuse_options(read)
            return request | source.fields(), source, []
        dataset = self._upload(source, read)
        request |= {"dataset_id": dataset.id} | _categorical(source, dataset, request)
        return request, source, dataset.warnings

    def _ask(self, method: str, path: str, **request: Any) -> Json:
        reply = self.request(method, path, **request)
        warn(reply["warnings"])
        return reply

    def _bytes(self, method: str, path: str, accept: str, **request: Any) -> bytes:
        with self.stream(method, path, accept, **request) as response:
            return response.read()

    def _draw(self, path: str, request: Json, plot: Plot) -> Picture:
        self._ask("POST", path, json=request)  # A picture comes without its warnings.
        query = jsonable(plot) if isinstance(plot, Mapping) else None
        return Picture(lambda media: self._bytes("POST", path, media, json=request, params=query))

    def _fields(self, fields: Json, rows: Source | None = None, read: Options = None) -> Json:
        """A request of the fields that were given. Rows that JSON cannot carry are stored first."""
        request: Json = jsonable({name: each for name, each in fields.items() if each is not None})
        if rows is not None and (rows.file is not None or read):
            return request | {"dataset_id": self._stored(rows, read)}
        return request if rows is None else request | rows.fields()

    def _stored(self, rows: Source, read: Options) -> str:
        if rows.dataset_id:
            _refuse_options(read)
        return rows.dataset_id or self.upload(rows, **(read or {})).id

    def _upload(self, source: Source, read: Options) -> Dataset:
        query = jsonable(read or {})
        query["name"] = query.get("name") or source.name or None
        return Dataset(self, self.request("POST", "/v1/datasets", params=query, **source.body()))

    def _add_rows(self, dataset: Dataset, rows: Table, read: Json) -> Dataset:
        source = _tables.read(rows, {column["name"] for column in dataset.columns})
        if source.dataset_id:
            stored = self.request("GET", route("datasets", source.dataset_id, "/rows"))
            source = Source(rows=stored["rows"])
        path = dataset._path("/rows")
        return Dataset(self, self._ask("POST", path, params=jsonable(read), **source.body()))

    def _listed(self, path: str, limit: int | None, query: Json) -> Iterator[Json]:
        def items() -> Iterator[Json]:
            asked = jsonable(query) | {"limit": min(limit or _PAGE, _PAGE)}
            while True:
                page = self.request("GET", path, params=asked)
                yield from page["items"]
                if page["next"] is None:
                    return
                asked["cursor"] = page["next"]

        return islice(items(), limit)

    def _library_of(self, models: Iterable[object]) -> str | None:
        libraries = (each._library for each in models if isinstance(each, Model))
        return self.frames or next(filter(None, libraries), None)


def _categorical(source: Source, dataset: Dataset, request: Json) -> Json:
    """A data frame's categories stay categories, also where they look like numbers or dates."""
    kinds = {column["name"]: column["kind"] for column in dataset.columns}
    # What the request says of a column stands.
    said = {key: request.get(key) for key in ("categorical", "group", "time", "censored", "noise")}
    said["target"] = request["target"] if request.keys() & {"task", "outcome"} else None
    settled, given = _tables.names_in(said), request.get("categorical", [])
    added = [
        name
        for name in source.categories
        if kinds.get(name.strip()) in ("number", "date") and name not in settled
    ]
    return {"categorical": given + added} if added and isinstance(given, list) else {}


def _refuse_options(read: Options) -> None:
    if read:
        raise ValueError("`read` holds options for reading a table, and there is none to read.")
