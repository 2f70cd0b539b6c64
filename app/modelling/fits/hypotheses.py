"""A request's finite hypotheses, with the names in their formulas bound to the table's columns."""

from dataclasses import replace
from typing import NoReturn

import numpy as np

from app.encoding.encoder import Encoder
from app.encoding.features import OTHER, UNSEEN, Feature, Levels, as_category, number_feature
from app.encoding.inputs import Inputs, Values
from app.encoding.request import EncodingRequest
from app.encoding.training import MOST_LEVELS, fit_encoder
from app.errors import refuse
from app.modelling.fits.problems import encoding_request, explained
from app.schemas.models import ModelSpec
from app.schemas.specs import HypothesesFamily
from app.tables.table import Column, Table
from app.tables.text import counted, fold, label, match_names, quote, quoted
from core.formula import CONSTANTS, Formula, FormulaError, Variable, parse
from core.inference import enumeration
from core.inference.results import Estimate, Fitted
from core.posterior.hypotheses import Hypotheses, Hypothesis
from core.values import Array, Note, Remedy

MOST_CHARACTERS = 200_000
# A fit this small is tried before it is queued, so that a faulty formula is refused at once.
_QUICK_OPERATIONS = 1e9
_ALL = "/family/hypotheses"


class Enumeration:
    """The features are the columns that the formulas name. Formulas see their raw values."""

    def __init__(
        self, spec: ModelSpec, family: HypothesesFamily, table: Table, max_classes: int
    ) -> None:
        _check_family(family)
        request = replace(
            encoding_request(spec, max_classes),
            features=(),
            leave_out=spec.leave_out if table.row_count else (),
            categorical=spec.categorical if table.row_count else (),
            task="classification",
            standardize=False,
            classes=tuple(map(label, family.classes)),
        )
        bare, training = fit_encoder(table, request)
        if len(training.rows) < table.row_count:
            table = table.take(training.rows)
        binding = _Binding(spec, table, bare.target)
        formulas = [
            [binding.read(text, f"{_ALL}/{h}/probabilities/{k}") for k, text in enumerate(texts)]
            for h, texts in enumerate(each.probabilities for each in family.hypotheses)
        ]
        self.encoder = Encoder(bare.outcome, binding.inputs(request))
        self._encoded = self.encoder.encode(table)
        log_prior, notes = _log_prior(family)
        notes += [*self._encoded.warnings, *binding.notes]
        self.training = training._replace(x=self._encoded.x, warnings=(*training.warnings, *notes))
        self.prior = Hypotheses(
            [
                Hypothesis(
                    each.name,
                    each.probabilities,
                    [binding.input_indices(f) for f in own],
                    binding.shadowing,
                )
                for each, own in zip(family.hypotheses, formulas, strict=True)
            ],
            list(self.encoder.classes),
            [column.name for column in self.encoder.inputs],
            log_prior,
            np.zeros(len(log_prior)),
            best_only=spec.inference.method == "map",
        )

    def estimate(self) -> Estimate:
        estimate = enumeration.estimate(self.prior, len(self.training.target.y))
        if estimate.operations < _QUICK_OPERATIONS:
            self.fit()
        return estimate

    def fit(self) -> Fitted:
        with explained(self.encoder, _ALL):
            return enumeration.fit(
                self.prior, self._versions, self.training.target.y, self.training.rows + 1
            )

    def _versions(self, rows: slice) -> Array:
        if not self._encoded.incomplete[rows].any():
            return self._encoded.x[rows, None]
        return self.encoder.completions(self._encoded, np.arange(rows.start, rows.stop))


def _check_family(family: HypothesesFamily) -> None:
    names, wanted = set(), len(family.classes) - 1
    for index, each in enumerate(family.hypotheses):
        if each.name in names:
            refuse(
                f"{_ALL}/{index}/name", f"Two hypotheses are called {quote(each.name)}. Rename one."
            )
        names.add(each.name)
        if len(each.probabilities) != wanted:
            refuse(
                f"{_ALL}/{index}/probabilities",
                f"Hypothesis {quote(each.name)} has {counted(len(each.probabilities), 'formula')}. "
                f"It needs {wanted}: one for each class but the last, which takes what is left.",
            )
    length = sum(len(text) for each in family.hypotheses for text in each.probabilities)
    if length > MOST_CHARACTERS:
        refuse(
            _ALL,
            f"The formulas have {length:,} characters in all, past the limit of "
            f"{MOST_CHARACTERS:,}. Send fewer or shorter ones.",
        )


def _log_prior(family: HypothesesFamily) -> tuple[Array, list[Note]]:
    priors = np.array([each.prior for each in family.hypotheses])
    if not (total := priors.sum()):
        refuse(_ALL, "Every hypothesis has prior 0. Give at least one a prior above 0.")
    statement = f"The priors sum to {total:.6g}, so each was divided by that."
    note = Note("priors_normalised", statement, {"total": total})
    with np.errstate(divide="ignore"):
        return np.log(priors) - np.log(total), [note] if abs(total - 1) > 1e-6 else []


class _Binding:
    """Finds the column behind each variable. Without rows, any name makes one."""

    def __init__(self, spec: ModelSpec, table: Table, target: str) -> None:
        self.notes: list[Note] = []
        self._rows, self._target = table.row_count, target
        self._categorical = set(map(fold, spec.categorical))
        self._open = not table.row_count and spec.features is None
        if spec.features is None:
            known = list(table.columns)
        elif table.row_count:
            known = [table.column(name, f"/features/{i}") for i, name in enumerate(spec.features)]
        else:
            known = [Column(name, "number", np.empty(0)) for name in spec.features]
        barred = {target, *spec.leave_out}
        self._known = {column.name: column for column in known if column.name not in barred}
        self.shadowing = [name for name in CONSTANTS if name in self._known]
        # For each column in use, the levels that it is compared with; None if it is a number.
        self._levels: dict[str, list[str] | None] = {}
        self._bound: dict[Variable, tuple[str, str | None]] = {}
        self._indices: dict[Variable, int] = {}

    def read(self, text: str, pointer: str) -> Formula:
        try:
            formula = parse(text, self.shadowing)
            for variable in formula.variables:
                if variable not in self._bound:
                    self._bound[variable] = self._bind(formula, variable)
        except FormulaError as error:
            refuse_formula(pointer, f"The formula {text[:100]!r}", error)
        return formula

    def _bind(self, formula: Formula, variable: Variable) -> tuple[str, str | None]:
        def fail(detail: str) -> NoReturn:
            raise formula.fault(variable, detail)

        name, names = variable.name, list(self._known)
        (index,) = match_names([name], names)
        if variable.indices:
            fail("a column takes no index. Put a name that has brackets in backticks.")
        if index is None and fold(name) == fold(self._target):
            fail(f"{quote(name)} is the target, which a hypothesis may not look at.")
        if index is None and not self._open:
            fail(f"there is no column {quote(name)}. There are {quoted(names, 30) or 'none'}.")
        column = Column(name, "number", np.empty(0)) if index is None else self._known[names[index]]
        self._known[column.name] = column

        level = None if variable.level is None else label(variable.level)
        labelled = column.kind in ("category", "text") or fold(column.name) in self._categorical
        if level is None and column.levels and set(column.levels) <= {"false", "true"}:
            level = "true"
        levels = self._levels.setdefault(column.name, None if level is None else [])
        if level is None and (labelled or levels is not None):
            fail(f'{quote(name)} holds categories. Compare it with one, as in (kiln == "A").')
        if level is not None and (levels is None or (self._rows and not labelled)):
            fail(f"{quote(name)} holds numbers. Compare it with a number, without quotes.")
        if level == "":
            fail("an empty text is a missing value, not a category.")
        if levels is not None and level is not None:
            levels.append(level)
        return column.name, level

    def inputs(self, request: EncodingRequest) -> Inputs:
        """The encoding of the columns that have been named."""
        features, columns = [], []
        for name, levels in self._levels.items():
            column = self._known[name]
            features.append(
                number_feature(column) if levels is None else self._category(column, levels)
            )
            columns.append(features[-1].read(column))
        starts = np.cumsum([0, *(len(feature.input_names()) for feature in features)]).tolist()
        places = {feature.name: (feature, starts[k]) for k, feature in enumerate(features)}
        for variable, (name, level) in self._bound.items():
            feature, start = places[name]
            self._indices[variable] = start + (
                0 if level is None else level_code(feature.levels, level)
            )
        return Inputs.fit(features, Values(columns, self._rows), request)

    def input_indices(self, formula: Formula) -> list[int]:
        return [self._indices[variable] for variable in formula.variables]

    def _category(self, column: Column, named: list[str]) -> Feature:
        """Levels that no formula names are alike to all of them, so any new one is no surprise."""
        observed = as_category(column).levels
        levels = list(observed[:MOST_LEVELS])
        for level in dict.fromkeys(named):
            if level_code(tuple(levels), level) < 0:
                levels.append(level)
            if self._rows and level_code(observed, level) < 0:
                statement = (
                    f"No row has {quote(level)} in {quote(column.name)}. Check its spelling."
                )
                facts = {"column": column.name, "level": level}
                self.notes.append(Note("unseen_category", statement, facts))
        other = OTHER
        while level_code(tuple(levels), other) >= 0:
            other = f"({other})"
        read_as = column.kind if self._rows and column.kind in ("number", "date") else None
        feature = Feature(
            column.name,
            "category",
            column.style,
            levels=(*levels, other),
            read_as=read_as,
            catch_all=True,
        )
        codes = feature.read(column)
        counts = np.bincount(codes[codes >= 0].astype(int), minlength=len(feature.levels))
        counts = counts if counts.any() else counts + 1
        shares = tuple((counts / counts.sum()).tolist())
        return replace(feature, shares=shares, typical=float(counts[:-1].argmax()))


def refuse_formula(pointer: str, subject: str, error: FormulaError, *remedies: Remedy) -> NoReturn:
    statement = f"{subject} has a fault. {error.note.statement}"
    refuse(pointer, statement, *remedies, code="bad_formula", character=error.place + 1)


def level_code(levels: tuple[str, ...], level: str) -> int:
    """The index of a level, found as that of a cell would be; negative if there is none."""
    if level in levels:
        return levels.index(level)
    (code,) = Levels(levels).codes(Column("", "category", np.zeros(1), (level,)))
    return int(np.nan_to_num(code, nan=UNSEEN))
