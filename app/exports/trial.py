"""A model from a file is first loaded and asked in a process of its own.

A few bytes of a model can ask for any amount of memory or time, as the width of a layer or the
degree of a polynomial. This process has a limit on both, so the service loads only what kept to it.
"""

import io
import os
import resource
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from app.errors import InvalidError
from app.modelling.costs import Cost, need
from app.modelling.predictions.answers import answer
from app.modelling.predictions.predict import Query
from app.modelling.stored import StoredModel
from app.settings import MIB
from app.subprocesses import exit_status
from app.tables.table import Column, Table
from core.posterior import Points
from core.values import Arrays

_SPARE_BYTES, _COPIES = 512 * MIB, 6
_MOST_SECONDS = 60
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def survives(arrays: Arrays, target: str) -> bool:
    """Whether these arrays are a model of `target` that predicts within the limits."""
    size = sum(array.nbytes for array in arrays.values())
    memory = _SPARE_BYTES + _COPIES * size
    need(Cost("trial", 1.0, memory))
    environment = os.environ | _ONE_THREAD | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-P", "-m", __name__, str(memory)]
    with tempfile.TemporaryFile() as source:
        names = np.array([target, *arrays], dtype=np.str_)
        for array in (names, *arrays.values()):
            np.save(source, array, allow_pickle=False)
        source.seek(0)
        status = exit_status(command, stdin=source, env=environment)
    need(Cost("trial", done=True))
    return status == 0


def is_sound(model: StoredModel) -> bool:
    """It may raise instead."""
    shares = np.array([share for _, _, share in model.members])
    if not ((shares >= 0).all() and abs(shares.sum() - 1) < 1e-6):
        return False
    if not all(_fills_its_layers(m) for _, m, _ in model.members if isinstance(m, Points)):
        return False
    # A typical row, and one that lacks every feature. Each has a target.
    features = {f.name: f for part in model.parts for f in part.encoder.features}.values()
    columns = [Column(f.name, f.kind, np.array([f.typical, np.nan]), f.levels) for f in features]
    kind = "category" if model.classes else "number"
    columns.append(Column(model.target, kind, np.zeros(2), model.classes))  # type: ignore[arg-type]
    query = Query(model, Table(tuple(columns), 2))
    with suppress(InvalidError):  # A hypothesis may rightly give no probability in these rows.
        answer(query)
    return True


def _fills_its_layers(points: Points) -> bool:
    """The kernels, which predict with draws in single precision, check no index."""
    function = points.model.function
    return points.flat.shape[1] == function.size and min(map(min, function.shapes)) >= 0


def _limit(memory: int) -> None:
    import psutil

    memory += psutil.Process().memory_info().vms
    for kind, most in [
        (resource.RLIMIT_AS, memory),
        (resource.RLIMIT_CPU, _MOST_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ]:
        # The system may have a lower limit already, or lack this kind.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))


def main() -> int:
    _limit(int(sys.argv[1]))
    source = io.BytesIO(sys.stdin.buffer.read())
    target, *names = np.load(source).tolist()
    arrays = {name: np.load(source) for name in names}
    # In double precision, draws go through NumPy, which checks shapes and needs no compiling.
    arrays |= {name: arrays[name].astype(float) for name in names if name.endswith(".positions")}
    model = StoredModel.from_arrays(arrays)
    return int(not (model.target == target and is_sound(model)))


if __name__ == "__main__":
    sys.exit(main())
