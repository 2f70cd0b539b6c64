"""Products of a lower triangular matrix with many rows of a table.

A tile is two registers' worth of rows, along the vector lanes. A few tiles are multiplied in the
cache, and their squares summed there, so no weights × rows matrix goes through memory.
"""

from typing import Any

import numpy as np

from core.linalg.jacobian import Jacobian
from core.simd.compiler import inner, kernel
from core.simd.vectors import REGISTER_BYTES, at, fill_pair, load_pair, padded, pointer, store
from core.values import Array

# Six pairs of sums, a pair of values and a factor fit in the 16 registers of AVX2.
PANEL = 6
TILE = 2 * REGISTER_BYTES // 8
# Tiles that share each reading of the matrix.
TILES = 4


@inner
def _multiply(packed: Any, size: int, tiles: Any, count: int) -> None:
    """In place, for (count, size, TILE) tiles: no panel reads a line that a later one writes."""
    for panel in range(size // PANEL - 1, -1, -1):
        first = at(packed, PANEL * PANEL * panel * (panel + 1) // 2)
        for number in range(count):
            tile = at(tiles, number * size * TILE)
            a = b = c = d = e = f = fill_pair(tile, 0.0)
            for k in range(PANEL * (panel + 1)):
                x, w = load_pair(tile, k * TILE), at(first, k * PANEL)
                a, b, c = a + x * w[0], b + x * w[1], c + x * w[2]
                d, e, f = d + x * w[3], e + x * w[4], f + x * w[5]
            out = at(tile, PANEL * panel * TILE)
            store(out, 0, a)
            store(out, TILE, b)
            store(out, 2 * TILE, c)
            store(out, 3 * TILE, d)
            store(out, 4 * TILE, e)
            store(out, 5 * TILE, f)


@kernel
def _times(packed: Array, values: Array, scratch: Array) -> None:
    lines, rows = values.shape
    size = -(-lines // PANEL) * PANEL
    tiles, source = pointer(scratch), pointer(values)
    zero = fill_pair(tiles, 0.0)
    for start in range(0, rows, TILES * TILE):
        count = min(TILES, (rows - start) // TILE)
        for i in range(size):
            for t in range(count):
                value = load_pair(source, i * rows + start + t * TILE) if i < lines else zero
                store(tiles, (t * size + i) * TILE, value)
        _multiply(pointer(packed), size, tiles, count)
        for i in range(lines):
            for t in range(count):
                store(source, i * rows + start + t * TILE, load_pair(tiles, (t * size + i) * TILE))


@kernel
def _products(
    packed: Array, inputs: Array, deltas: Array, factors: Array, scratch: Array, result: Array
) -> None:
    """Weight w's derivatives are line `factors[w, 0]` of `inputs` times line `factors[w, 1]` of
    each output's `deltas`."""
    outputs, units, rows = deltas.shape
    size, group = -(-len(factors) // PANEL) * PANEL, max(1, TILES // outputs)
    tiles, left, right, out = pointer(scratch), pointer(inputs), pointer(deltas), pointer(result)
    zero = fill_pair(tiles, 0.0)
    for start in range(0, rows, group * TILE):
        count = outputs * min(group, (rows - start) // TILE)
        for t in range(count):
            row, tile = start + t // outputs * TILE, at(tiles, t * size * TILE)
            own = at(right, t % outputs * units * rows + row)
            for w in range(len(factors)):
                value = load_pair(left, factors[w, 0] * rows + row)
                store(tile, w * TILE, value * load_pair(own, factors[w, 1] * rows))
            for w in range(len(factors), size):
                store(tile, w * TILE, zero)
        _multiply(pointer(packed), size, tiles, count)
        for t in range(count):
            row, k, tile = start + t // outputs * TILE, t % outputs, at(tiles, t * size * TILE)
            for j in range(k + 1):
                other, even, odd = at(tile, (j - k) * size * TILE), zero, zero
                for w in range(0, size * TILE, 2 * TILE):
                    even += load_pair(tile, w) * load_pair(other, w)
                    odd += load_pair(tile, w + TILE) * load_pair(other, w + TILE)
                store(out, (k * outputs + j) * rows + row, even + odd)
                store(out, (j * outputs + k) * rows + row, even + odd)


class Triangle:
    """A matrix L, as panels of `PANEL` rows, each by columns and up to its diagonal, end to end."""

    def __init__(self, lower: Array) -> None:
        self._size = len(lower)
        full = np.pad(np.tril(lower).astype(float), (0, -len(lower) % PANEL))
        ends = range(PANEL, len(full) + 1, PANEL)
        self._packed = np.concatenate([full[end - PANEL : end, :end].T.ravel() for end in ends])

    def _scratch(self, size: int, outputs: int = 1) -> Array:
        """Room for the tiles, from the start of a cache line."""
        if size != self._size:  # Kernels check no index, and a matrix can come from a file.
            raise IndexError("A matrix is not of its function's size.")
        room = np.empty((max(TILES, outputs) * (size + PANEL) + 1) * TILE)
        return room[-room.ctypes.data % 64 // 8 :]

    def times(self, values: Array) -> Array:
        """L·values, for (size, rows) values."""
        result = padded([values], TILE)
        _times(self._packed, result, self._scratch(len(values)))
        return result[:, : values.shape[1]]

    def products(self, jacobian: Jacobian) -> Array:
        """The (rows, outputs, outputs) products (LJ)ᵀ(LJ)."""
        inputs, deltas = padded(jacobian.inputs, TILE), padded(jacobian.deltas, TILE)
        starts, each = np.zeros((2, 1), np.int64), []
        for active, delta in jacobian.blocks():
            shape = len(active), delta.shape[1]
            each.append(starts + np.indices(shape).reshape(2, -1))
            starts[:, 0] += shape
        factors, outputs = np.hstack(each).T.copy(), len(deltas)
        result = np.empty((outputs, outputs, inputs.shape[1]))
        scratch = self._scratch(len(factors), outputs)
        _products(self._packed, inputs, deltas, factors, scratch, result)
        return result[..., : jacobian.deltas[0].shape[2]].T
