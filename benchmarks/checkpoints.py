"""What a worker spends between two slices of a chain: save, take the next unit, load it.

python -m benchmarks.checkpoints [URL of an empty PostgreSQL database]
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing

import numpy as np

from app.settings import Settings
from app.storage import checkpoints
from app.storage.store import Store
from core.stages import Stage, Step

WEIGHTS, DRAWS, CHAINS, SLICES = 500, 100, 4, 200


def measure(store: Store) -> list[float]:
    rng = np.random.default_rng(0)
    state = {f"array{number}": rng.normal(size=WEIGHTS) for number in range(20)}
    kept = {"draws": rng.normal(size=(DRAWS, WEIGHTS))}
    queue, cost = store.queue, checkpoints.Cost(0, 0)
    store.submit("m_benchmark", None, {})
    claim = queue.claim("benchmark", compiled=True)
    stage, steps = Stage("sampling", 0, 1, {}, []), [Step(state, 0, {})] * CHAINS
    checkpoints.save_stage(queue, claim, stage, steps, cost, go_on=True)
    times = []
    for number in range(SLICES):
        began = time.perf_counter()
        position = checkpoints.task(queue, claim).position
        step = Step(checkpoints.load_unit(queue, claim, position), number / SLICES, kept)
        checkpoints.save_unit(queue, claim, position, step, cost, go_on=True)
        times.append(time.perf_counter() - began)
    store.delete_model("m_benchmark")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", help="by default, a temporary SQLite file")
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=folder, database_url=parser.parse_args().url)
        with closing(Store(settings)) as store:
            seconds = statistics.median(measure(store))
    print(f"{1e3 * seconds:.1f} ms a checkpoint: {seconds / settings.slice_seconds:.1%} of a slice")


if __name__ == "__main__":
    main()
