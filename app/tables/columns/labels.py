"""Reading a column's cells as labels, and telling categories from free text."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from app.tables.cells import MISSING_LABELS, Reading
from app.tables.options import as_missing
from app.tables.table import Column, Kind, Style
from app.tables.text import Cell, fold, label, quote, quoted
from core.values import Array


def level_order(level: str) -> tuple[bool, float, str]:
    """Numbers by size, then words alphabetically."""
    numeric = re.fullmatch(r"-?[0-9]+(\.[0-9]*)?(e[-+]?[0-9]+)?", level) is not None
    return not numeric, float(level) if numeric else 0.0, fold(level)


def as_labels(name: str, cells: Sequence[Cell], reading: Reading, style: Style) -> Column:
    """Spellings that differ in case or spaces become the commonest of them."""
    texts = _texts(cells)
    counts = Counter(texts)
    absent = _missing_spellings(name, counts, reading, style)
    spellings: dict[str, list[str]] = {}
    for text in counts:
        if text not in absent:
            spellings.setdefault(fold(text), []).append(text)
    groups = {
        key if key in ("true", "false") else min(group, key=lambda t: (-counts[t], t)): group
        for key, group in spellings.items()
    }
    levels = sorted(groups, key=level_order)
    merged = [level for level in levels if len(groups[level]) > 1]
    if merged:
        reading.warn(
            "spellings_merged",
            f"In column {quote(name)}, spellings that differ only in case, spaces or typography "
            f"are one value: {quoted(groups[merged[0]])} became {quote(merged[0])}.",
            column=name,
            count=len(merged),
        )
    codes = {text: float(code) for code, level in enumerate(levels) for text in groups[level]}
    values = np.array([codes.get(text, np.nan) for text in texts], dtype=np.float64)
    kind = _kind(levels, values)
    punctuated = [key for key in spellings if key[-1:] in ".,;" and key[:-1] in spellings]
    if punctuated and kind == "category":
        pair = [spellings[key][0] for key in (punctuated[0][:-1], punctuated[0])]
        reading.warn(
            "similar_levels",
            f"In column {quote(name)}, {quoted(pair)} were kept as two levels. "
            "If they are one, spell them alike.",
            column=name,
            levels=pair,
        )
    return Column(name, kind, values, tuple(levels), style)


def verbatim(name: str, cells: Sequence[Cell], kind: Kind, style: Style) -> Column:
    """Keep every spelling as a level. The model's encoder later matches them to its own."""
    texts = _texts(cells)
    levels = tuple(filter(None, dict.fromkeys(texts)))
    codes: dict[str, float] = {"": np.nan, **dict(zip(levels, range(len(levels)), strict=True))}
    values = np.fromiter(map(codes.__getitem__, texts), np.float64, len(texts))
    return Column(name, kind, values, levels, style)


def _texts(cells: Sequence[Cell]) -> list[str]:
    tidied = {cell: label(cell) for cell in set(cells) if isinstance(cell, str)}
    return [tidied[cell] if isinstance(cell, str) else label(cell) for cell in cells]


def _missing_spellings(name: str, counts: Counter[str], reading: Reading, style: Style) -> set[str]:
    """The spellings that stand for no value here."""
    listed = {fold(text) for text in style.missing}
    absent = {""} | {text for text in counts if listed and fold(text) in listed}
    ambiguous = sorted((MISSING_LABELS & counts.keys()) - absent)
    if not ambiguous or "" in listed:
        return absent
    others = counts.keys() - absent - MISSING_LABELS
    # NA is North America or Namibia among two-letter codes, and - is the opposite of +.
    codes = others - {"NO", "OK"}
    kept = {"NA"} if len(codes) > 1 and all(re.fullmatch("[A-Z]{2}", c) for c in codes) else set()
    if "+" in others:
        kept.add("-")
    for text in sorted(kept.intersection(ambiguous)):
        reading.warn(
            "ambiguous_missing",
            f"In column {quote(name)}, {quote(text)} was kept as a category, like its neighbours.",
            as_missing([text], "if it means no value"),
            column=name,
            cell=text,
        )
    if dropped := [text for text in ambiguous if text not in kept]:
        count = sum(counts[text] for text in dropped)
        reading.warn(
            "ambiguous_missing",
            f"In column {quote(name)}, {quoted(dropped)} was read as missing "
            f"({count:,} of {counts.total():,} rows).",
            as_missing([""], "if it is a real category"),
            column=name,
            cell=dropped[0],
            count=count,
        )
    return absent.union(dropped)


def _kind(levels: Sequence[str], values: Array) -> Kind:
    """Text is what hardly repeats: names, codes and remarks."""
    counts = np.bincount(values[~np.isnan(values)].astype(np.int64), minlength=len(levels))
    present = int(counts.sum())
    if len(levels) == present >= 8 or len(levels) > max(20, present / 2):
        return "text"
    sentences = np.array([level.count(" ") >= 3 for level in levels])
    remarks = len(levels) >= 5 and sentences.mean() > 0.5 and np.median(counts) <= 2
    return "text" if remarks else "category"
