"""Very many JSON rows in little memory. As dictionaries they take seven times their text."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from typing import Any

import orjson

from app.tables.options import TableLimits
from core.stages import pulse


class PackedRows(Sequence[Mapping[str, Any]]):
    """Blocks of rows, with each column of a block as text. Read them a column at a time."""

    def __init__(self, limits: TableLimits) -> None:
        self._limits = limits
        self._blocks: list[_Block] = []
        self._names: dict[str, str] = {}
        self._count = 0

    def extend(self, rows: list[dict[str, Any]]) -> None:
        keys = [self._names.setdefault(k, k) for k in dict.fromkeys(chain.from_iterable(rows))]
        self._count += len(rows)
        self._limits.check_shape(self._count, len(self._names))
        columns = {key: orjson.dumps([row.get(key) for row in rows]) for key in keys}
        orders = list(map(tuple, rows))
        shapes = {order: dict.fromkeys(order) for order in set(orders)}
        self._blocks.append(_Block(columns, [shapes[order] for order in orders]))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        for block in self._blocks:
            pulse()
            yield from map(_Row, repeat(_Cells(block.columns)), block.keys, range(len(block.keys)))

    def __getitem__(self, index: Any) -> Any:
        places = range(self._count)[index]
        if isinstance(places, int):
            return next(islice(self, places, None))
        return list(islice(self, places.start, places.stop, places.step))


class Packed(dict[str, Any]):
    """Stands for all the rows as the one item of a request's `rows`, and so passes its schema."""

    def __init__(self, rows: PackedRows) -> None:
        super().__init__(rows=rows)


def unpacked(rows: Sequence[Mapping[str, Any]]) -> Sequence[Mapping[str, Any]]:
    return rows[0]["rows"] if rows and isinstance(rows[0], Packed) else rows


class _Block:
    """The text of each column, and the keys of each row."""

    __slots__ = ("columns", "keys")

    def __init__(self, columns: dict[str, bytes], keys: list[dict[str, None]]) -> None:
        # orjson's bytes keep the spare room of their buffers, and copies do not.
        self.columns = {key: bytes(memoryview(text)) for key, text in columns.items()}
        self.keys = keys


class _Cells(dict[str, list[Any]]):
    """Those columns of a block that have been asked for, parsed."""

    def __init__(self, columns: dict[str, bytes]) -> None:
        self._columns = columns

    def __missing__(self, key: str) -> list[Any]:
        self[key] = orjson.loads(self._columns[key])
        return self[key]


class _Row(Mapping[str, Any]):
    __slots__ = ("_cells", "_index", "_keys")

    def __init__(self, cells: _Cells, keys: dict[str, None], index: int) -> None:
        self._cells, self._keys, self._index = cells, keys, index

    def get(self, key: str, default: Any = None) -> Any:
        try:
            cell = self._cells[key][self._index]
        except KeyError:
            return default
        return default if cell is None and default is not None and key not in self._keys else cell

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys:
            raise KeyError(key)
        return self.get(key)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
