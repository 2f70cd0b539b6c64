"""One fit, from a spec and a table to a stored model, in the stages that a job runs."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

from app.encoding.training import fit_encoder
from app.modelling import outcomes
from app.modelling.fits import rules
from app.modelling.fits.curves import BoundCurve, parameter_table
from app.modelling.fits.hypotheses import Enumeration
from app.modelling.fits.problems import build_problem, encoding_request, explained
from app.modelling.report import fitted_figures, report
from app.modelling.stored import Part, StoredModel
from app.schemas.models import ModelSpec
from app.tables.table import Table
from core import fitting
from core.analysis.common_rows import intervals_of
from core.functions.curves.curve import require_defined
from core.functions.curves.equation import Equation
from core.inference.results import Estimate, Fitted
from core.posterior.parametric import Parametric
from core.preprocessing.scaling import log_knee
from core.problem import Problem
from core.stages import Stage, Step
from core.validation import verdict
from core.validation.verdict import Finding
from core.values import Arrays

MOST_LISTED_GROUPS = 200


class Outcome(NamedTuple):
    """`report` is JSON with summary, diagnostics and warnings; `arrays` is the stored model."""

    report: dict[str, Any]
    arrays: Arrays


class Fit:
    """Holds only what follows from its arguments, so any worker can take up any stage.

    `notes` are the warnings of reading and encoding the table. Raises ProblemError where
    the request is at fault.
    """

    def __init__(self, spec: dict[str, Any], table: Table, max_classes: int = sys.maxsize) -> None:
        self.spec = ModelSpec.model_validate({k: v for k, v in spec.items() if k != "dataset_id"})
        self._finite: Enumeration | None = None
        self.equation = ""
        if self.spec.family.kind == "hypotheses":
            self._finite = Enumeration(self.spec, self.spec.family, table, max_classes)
            self.encoder, self.training = self._finite.encoder, self._finite.training
        elif self.spec.family.kind == "curve":
            curve = BoundCurve(self.spec.family, table, encoding_request(self.spec, max_classes))
            self.encoder, self.training = curve.encoder, curve.training
            self._encodings, self.equation = [(self.encoder, self.training)], curve.equation.pack()
        else:
            request = encoding_request(self.spec, max_classes)
            self.encoder, self.training = fit_encoder(table, request)
            self._encodings = [(self.encoder, self.training)]
            numbers = (
                table.column(f.name).values for f in self.encoder.features if f.kind == "number"
            )
            if (
                table.row_count
                and request.robust_scaling
                and request.standardize
                and self.spec.family.kind == "auto"
                and any(map(log_knee, numbers))
            ):
                self._encodings.append(fit_encoder(table, replace(request, log_features=True)))
        rules.check_against_rows(
            self.spec, self.encoder.task, len(self.training.x), len(self.encoder.inputs)
        )
        # A warning that the encoder repeats is kept as it gives it: for the columns in use.
        repeated = {note.code for note in self.training.warnings}
        read = (note for note in table.warnings if note.code not in repeated)
        self.notes = (*read, *self.training.warnings)

    @cached_property
    def problem(self) -> Problem:
        return build_problem(self.spec, self._encodings, self.equation)

    def estimate(self) -> Estimate:
        if self._finite:
            return self._finite.estimate()
        with explained(self.encoder, rows=self.training.rows):
            if self.equation:
                require_defined(self.problem)
            return fitting.estimate(self.problem)

    def plan(self, carried: Arrays | None, results: list[Arrays]) -> Stage | Outcome:
        """Called first with (None, []), then with each stage's `carried` and its units' results."""
        if self._finite:
            return self._outcome(self._finite.fit())
        with explained(self.encoder, rows=self.training.rows):
            planned = fitting.plan(self.problem, carried, results)
        return planned if isinstance(planned, Stage) else self._outcome(planned)

    def advance(self, state: Arrays) -> Iterator[Step]:
        with explained(self.encoder, rows=self.training.rows):
            yield from fitting.advance(self.problem, state)

    def _outcome(self, fitted: Fitted) -> Outcome:
        encoder, intervals = self.encoder, None
        figures = fitted_figures(fitted, len(self.training.target))
        notes = list(self.notes)
        notes += [note for note in fitted.notes if note.code not in {known.code for known in notes}]
        if not self._finite:
            problem = self.problem.scales[fitted.scale]
            encoder, _ = self._encodings[
                fitted.scale * len(self._encodings) // len(self.problem.scales)
            ]
            target = replace(
                encoder.outcome, outcome=problem.warp.outcome, transform=problem.warp.kind
            )
            encoder, intervals = (
                replace(encoder, outcome=target),
                intervals_of(target.outcome, problem.data.target),
            )
            figures["outcome"] = outcomes.described(problem)
            figures["log_features"] = [feature.name for feature in encoder.features if feature.knee]
            notes += outcomes.notes(self.spec, problem, fitted.posterior)
        parts, (density, rank) = (Part(1.0, encoder, fitted.posterior),), fitted.loo or (None, None)
        model = StoredModel(parts, self.training.rows_id, density, rank, intervals)
        if self.equation:
            figures["parameters"] = parameter_table(parts[0], Equation.unpack(self.equation))
        if encoder.group:
            figures["group_levels"] = encoder.group.levels[:MOST_LISTED_GROUPS]
            figures["group_sd"] = cast(Parametric, fitted.posterior.members[0]).group_sd(
                parts[0].units
            )
        diagnostics = verdict.with_findings(
            fitted.diagnostics, [Finding("doubtful", doubt) for doubt in self.training.doubts]
        )
        return Outcome(report(model, figures, diagnostics, notes), model.to_arrays())
