"""A checkpoint's many small arrays as two, since the store spends far longer on each array than on
its bytes."""

import numpy as np
import orjson

from core.values import Arrays

_INDEX, _BYTES = "bundle.index", "bundle.bytes"
_SMALL_BYTES = 1 << 16


def bundled(arrays: Arrays) -> Arrays:
    index, parts, others = [], [], {}
    for name, values in zip(arrays, map(np.asarray, arrays.values()), strict=True):
        if 0 < values.nbytes <= _SMALL_BYTES and values.dtype.kind in "biufU":
            order = "F" if np.isfortran(values) else "C"
            index.append((name, values.dtype.str, values.shape, order))
            parts.append(values.tobytes("A"))
        else:
            others[name] = values
    own = {_INDEX: orjson.dumps(index), _BYTES: b"".join(parts)}
    return others | {name: np.frombuffer(data, np.uint8) for name, data in own.items()}


def unbundled(arrays: Arrays) -> Arrays:
    found, start = dict(arrays), 0
    index, data = found.pop(_INDEX), found.pop(_BYTES)
    for name, dtype, shape, order in orjson.loads(index.tobytes()):
        found[name] = np.ndarray(shape, dtype, data, start, order=order).copy(order)
        start += found[name].nbytes
    return found
