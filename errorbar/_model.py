"""A fitted model, and the questions that it answers."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from errorbar import _frames, _tables
from errorbar._cells import jsonable
from errorbar._display import Picture, Report
from errorbar._errors import Json, warn
from errorbar._fit import Fit
from errorbar._tables import ANY_TABLE, Source, Table

if TYPE_CHECKING:
    from errorbar._client import Client

# True for a picture in place of the figures; or its options, such as {"width": 900}.
Plot = bool | Mapping[str, Any]
Options = Mapping[str, Any] | None


class Model(Fit):
    """A model in the service. `Client.fit` and `Client.model` make one.

    A method that answers with a table gives a data frame if the rows asked about are one, or, where
    there are no such rows, if the training table was one. Otherwise it gives a list of dicts.
    `read` holds the options for reading a file. Further keywords are fields of the route's request.
    """

    def __init__(self, client: "Client", json: Json, library: str | None = None) -> None:
        super().__init__(client, json)
        self._library = client.frames or library

    def predict(
        self,
        rows: Table,
        *,
        level: float | None = None,
        quantiles: Iterable[float] = (),
        thresholds: Iterable[float] = (),
        read: Options = None,
    ) -> Any:
        """A prediction for each row: `mean`, `sd`, `lower`, `upper`, ... or `label` and chances.

        `level` is the chance between `lower` and `upper`, 0.9 unless given. `thresholds` add the
        chance of a value above each.
        """
        source = self._source(rows)
        asked = jsonable({"level": level, "quantiles": quantiles, "thresholds": thresholds})
        found = self._predictions(source, asked | dict(read or {}))
        listed, library = (asked["quantiles"], asked["thresholds"]), self._library_for(source)
        if library and not found:
            return _frames.no_predictions(library, self.summary["classes"], *listed)
        flat = (_frames.prediction(each, *listed) for each in found)
        return _frames.table(found, library, source.index, flat)

    def predict_file(
        self,
        table: Table,
        path: str | os.PathLike[str] | None = None,
        *,
        level: float | None = None,
        quantiles: Iterable[float] = (),
        thresholds: Iterable[float] = (),
        read: Options = None,
    ) -> bytes:
        """A file in its own form, with columns of predictions added; also written to any `path`.

        Its own cells are untouched. A Dataset, and an xls or ods workbook, come back as CSV.
        """
        source = self._source(table)
        if source.file is None and source.dataset_id is None:
            raise TypeError("This is neither a file nor a Dataset. `predict` takes any table.")
        asked = {"level": level, "quantiles": quantiles, "thresholds": thresholds}
        query = jsonable(asked | dict(read or {})) | {"layout": "original"}
        route = self._path("/predictions")
        with self.client.stream(
            "POST", route, ANY_TABLE, params=query, **source.body()
        ) as response:
            content = response.read()
        warn(json.loads(response.headers.get("Errorbar-Warnings", "[]")))
        if path is not None:
            Path(path).expanduser().write_bytes(content)
        return content

    def read_cells(self, rows: Table) -> Any:
        """Cells such as "55%" or "18:30" as the model reads them, in any of its columns."""
        source = self._source(rows)
        reply = self.client._ask("POST", self._path("/cells"), json=source.fields())
        return _frames.table(reply["rows"], self._library_for(source), source.index)

    def evaluate(self, rows: Table, target: Any = None, *, read: Options = None) -> Json:
        """Scores on rows that carry the target, or whose `target` values are given beside them."""
        source = self._source(rows)
        if target is not None:
            source, _ = source.with_target(target, self.summary.get("target"))
        return self.client._ask("POST", self._path("/evaluations"), params=read, **source.body())

    def effects(
        self,
        feature: str | None = None,
        from_: Any = None,
        to: Any = None,
        *,
        rows: Table = None,
        label: Any = None,
        level: float | None = None,
        plot: Plot = False,
        read: Options = None,
        **fields: Any,
    ) -> Any:
        """How the target changes as a feature goes `from_` one value `to` another, the rest held.

        Without a `feature`, each in turn. They are averaged over `rows`, or the training rows.
        """
        source = None if rows is None else self._source(rows)
        fields |= {"feature": feature, "from": from_, "to": to, "label": label, "level": level}
        request = self.client._fields(fields, source, read)
        if plot:
            return self.client._draw(self._path("/effects"), request, plot)
        reply = self.client._ask("POST", self._path("/effects"), json=request)
        return _frames.table(reply["effects"], self._library_for(source))

    def explain(
        self,
        rows: Table,
        *,
        label: Any = None,
        plot: Plot = False,
        read: Options = None,
        **fields: Any,
    ) -> Any:
        """Each feature's contribution, which with `baseline` add up to the row's `prediction`."""
        source = self._source(rows)
        request = self.client._fields(fields | {"label": label}, source, read)
        if plot:
            return self.client._draw(self._path("/explanations"), request, plot)
        found = self.client._ask("POST", self._path("/explanations"), json=request)["explanations"]
        flat = map(_frames.explanation, found)
        return _frames.table(found, self._library_for(source), source.index, flat)

    @overload
    def invert(
        self,
        feature: str,
        readings: Any,
        row: Any = None,
        *,
        plot: Literal[False] = False,
        **fields: Any,
    ) -> Json: ...

    @overload
    def invert(
        self,
        feature: str,
        readings: Any,
        row: Any = None,
        *,
        plot: Literal[True] | Mapping[str, Any],
        **fields: Any,
    ) -> Picture: ...

    def invert(
        self, feature: str, readings: Any, row: Any = None, *, plot: Plot = False, **fields: Any
    ) -> Json | Picture:
        """The value of `feature` that gave one or several `readings` of the target.

        `row` holds the other features. Also takes `lower` and `upper` to search in, and `level`.
        """
        listed = each if isinstance(each := jsonable(readings), list) else [each]
        fields |= {"feature": feature, "readings": listed}
        request = self.client._fields(fields | {"row": None if row is None else dict(row)})
        if plot:
            return self.client._draw(self._path("/inversions"), request, plot)
        return self.client._ask("POST", self._path("/inversions"), json=request)

    def optimize(
        self,
        goal: Literal["maximize", "minimize", "target"] | None = None,
        *,
        value: float | None = None,
        label: Any = None,
        bounds: Options = None,
        constraints: Iterable[Mapping[str, Any]] = (),
        plot: Plot = False,
        **fields: Any,
    ) -> Any:
        """The settings that maximize the target, or meet another `goal`, or hit a `value`.

        The rest is as in `Client.optimize`. A constraint that names no model is on this one.
        """
        goal = goal or ("maximize" if value is None else "target")
        objective = {"model_id": self, "goal": goal, "value": value, "label": label}
        limits = [{"model_id": self, **each} for each in constraints]
        return self.client.optimize(
            objective, constraints=limits, bounds=bounds, plot=plot, **fields
        )

    def suggest(
        self,
        candidates: Table = None,
        *,
        goal: Literal["learn", "maximize", "minimize"] | None = None,
        count: int | None = None,
        bounds: Options = None,
        read: Options = None,
        **fields: Any,
    ) -> Any:
        """What to measure next: among `candidates`, within `bounds`, or in the training range."""
        source = None if candidates is None else self._source(candidates)
        bounds = {} if source is None and bounds is None else bounds
        fields |= {"goal": goal, "count": count, "bounds": bounds}
        request = self.client._fields(fields, source, read)
        found = self.client._ask("POST", self._path("/suggestions"), json=request)["suggestions"]
        index = None if source is None else source.index
        picked = None if index is None else index[[each["index"] for each in found]]
        flat = map(_frames.suggestion, found)
        return _frames.table(found, self._library_for(source), picked, flat)

    def posterior(self, *, level: float | None = None, member: int | None = None) -> Any:
        """A row for each weight or parameter: `name`, `mean`, `sd`, `lower`, `upper`, ..."""
        query = {"level": level, "member": member}
        reply = self.client._ask("GET", self._path("/posterior"), params=query)
        names = (
            "mode",
            "mean",
            "sd",
            "lower",
            "upper",
            "likelihood",
            "log_likelihood",
            "probability",
        )
        columns = {name: reply[name] for name in names if reply.get(name) is not None}
        found = [
            {"name": name} | {figure: values[at] for figure, values in columns.items()}
            for at, name in enumerate(reply["names"])
        ]
        return _frames.table(found, self._library)

    def covariance(self, *, member: int | None = None) -> Any:
        """That of the weights: a row and a column for each, in the order of `posterior`."""
        query = {"covariance": True, "member": member}
        reply = self.client._ask("GET", self._path("/posterior"), params=query)
        rows = reply.get("covariance") or []
        found = [dict(zip(reply["names"], row, strict=False)) for row in rows]
        return _frames.table(found, self._library, reply["names"][: len(rows)])

    def draws(self, count: int | None = None) -> Any:
        """A row for each draw of the weights. Where there is a `log_weight`, rows count by it."""
        reply = self.client._ask("GET", self._path("/draws"), params={"count": count})
        others = {"log_weight": reply["log_weights"], "noise_precision": reply["noise_precision"]}
        others |= {f"prior_precision[{k}]": v for k, v in reply["prior_precision"].items()}
        found = [
            _frames.beside(
                dict(zip(reply["names"], weights, strict=True)),
                {name: values[chain][draw] for name, values in others.items() if values}
                | {"chain": chain, "draw": draw},
            )
            for chain, draws in enumerate(reply["draws"])
            for draw, weights in enumerate(draws)
        ]
        return _frames.table(found, self._library)

    def save_draws(self, path: str | os.PathLike[str], count: int | None = None) -> None:
        """Write the draws as a netCDF file, which `arviz.from_netcdf` opens."""
        content = self.client._bytes(
            "GET", self._path("/draws"), "application/x-netcdf", params={"count": count}
        )
        Path(path).expanduser().write_bytes(content)

    def expect(self, formula: str, *, level: float | None = None, **fields: Any) -> Json:
        """The mean and interval of a formula of the weights; of `w[1] > 0`, its chance."""
        request = self.client._fields(fields | {"formula": formula, "level": level})
        return self.client._ask("POST", self._path("/expectations"), json=request)

    def plot(
        self,
        kind: Literal["fit", "calibration", "residuals", "relevance", "trace", "posterior"] = "fit",
        *,
        rows: Table = None,
        read: Options = None,
        **options: Any,
    ) -> Picture:
        """A picture, with `rows` in place of the training rows. Takes `feature`, `width`, ..."""
        if rows is not None:
            options["dataset_id"] = self.client._stored(self._source(rows), read)
        path, query = self._path(f"/plots/{kind}"), jsonable(options)
        return Picture(lambda media: self.client._bytes("GET", path, media, params=query))

    def report(self, *, level: float | None = None) -> Report:
        """One HTML page that describes the model."""
        page = self.client._bytes(
            "GET", self._path("/report"), "text/html", params={"level": level}
        )
        return Report(page.decode())

    def export(self, path: str | os.PathLike[str] | None = None, *, rows: bool = False) -> bytes:
        """One file for `Client.import_model`, also written to any `path`. `rows` adds its table."""
        content = self.client._bytes(
            "GET", self._path("/export"), "application/octet-stream", params={"rows": rows}
        )
        if path is not None:
            Path(path).expanduser().write_bytes(content)
        return content

    def _predictions(self, source: Source, query: Json) -> list[Json]:
        reply = self.client._ask("POST", self._path("/predictions"), params=query, **source.body())
        return list(reply["predictions"])

    def _source(self, rows: Table) -> Source:
        named = _tables.names_in(self.spec) | {*self.summary.get("features", ())}
        return _tables.read(rows, named)

    def _library_for(self, source: Source | None) -> str | None:
        return self._library if source is None else self.client.frames or source.library
