"""Draws as JSON, written piece by piece so that a slow reader holds little memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from app.api.responses import CHUNK_VALUES, dumps
from app.modelling.report import warnings
from core.analysis.draws import Draws
from core.blocks import row_blocks
from core.values import Array


class _Field:
    """One number a draw, put by until the weights have been written. Most take few values."""

    def __init__(self) -> None:
        self._pieces: list[tuple[int, Array, Array | slice]] = []

    def add(self, chain: int, values: Array | None) -> None:
        if values is None:
            return
        distinct, places = np.unique(values[0], return_inverse=True)
        if len(distinct) == 1:
            self._pieces.append((chain, np.broadcast_to(distinct, len(places)), slice(None)))
        elif len(distinct) < 256:
            self._pieces.append((chain, distinct, places.astype(np.uint8)))
        else:
            self._pieces.append((chain, values[0].copy(), slice(None)))

    def chunks(self) -> Iterator[bytes]:
        pieces = ((chain, values[places]) for chain, values, places in self._pieces)
        return _chains(pieces) if self._pieces else iter([b"null"])


def draw_chunks(model_id: str, pieces: Iterator[tuple[int, Draws]]) -> Iterator[bytes]:
    """From consecutive pieces of one chain each, with their chains' numbers."""
    log_weights, noise, prior = _Field(), _Field(), defaultdict[str, _Field](_Field)
    head: dict[str, object] = {}

    def positions() -> Iterator[tuple[int, Array]]:
        for chain, drawn in pieces:
            head.update(names=drawn.names, warnings=warnings(drawn.notes))
            log_weights.add(chain, drawn.log_weights)
            noise.add(chain, drawn.noise_precision)
            for group, values in drawn.prior_precision.items():
                prior[group].add(chain, values)
            yield chain, drawn.positions[0]

    chunks = _chains(positions())
    first = next(chunks)
    yield b'{"model_id":%b,"names":%b,"draws":%b' % (dumps(model_id), dumps(head["names"]), first)
    yield from chunks
    yield b',"log_weights":'
    yield from log_weights.chunks()
    yield b',"noise_precision":'
    yield from noise.chunks()
    yield b',"prior_precision":{'
    for index, (group, field) in enumerate(prior.items()):
        yield b"," * bool(index) + dumps(group) + b":"
        yield from field.chunks()
    yield b'},"warnings":%b}' % dumps(head["warnings"])


def _chains(pieces: Iterable[tuple[int, Array]]) -> Iterator[bytes]:
    """A list of lists, one for each chain."""
    last = None
    for chain, values in pieces:
        for rows in row_blocks(len(values), values[0].size, CHUNK_VALUES):
            joint = b"[[" if last is None else b"," if chain == last else b"],["
            yield joint + dumps(np.ascontiguousarray(values[rows]))[1:-1]
            last = chain
    yield b"]]"
