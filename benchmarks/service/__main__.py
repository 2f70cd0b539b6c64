"""Measure the running service. Each result is printed, and kept in results/service.json."""

import argparse
import json
import os
import platform
from pathlib import Path

from benchmarks.service import latency, load, scale

RESULTS = Path(__file__).parents[1] / "results" / "service.json"
MEASUREMENTS = {
    measure.__name__: measure
    for measure in (
        latency.start,
        latency.cached_fit,
        latency.tiny_fit,
        latency.one_row,
        load.many_rows,
        load.fairness,
        load.workers,
        load.small_fit,
        load.sustained,
        scale.rows,
        scale.features,
        scale.classes,
        scale.kinds,
    )
}


def main() -> None:
    listing = "\n".join(f"  {name:11} {m.__doc__}" for name, m in MEASUREMENTS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, all of them")
    parser.add_argument(
        "--size", type=float, default=1.0, help="scales the work; only size 1 is kept"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MEASUREMENTS):
        parser.error(f"no such measurement: {', '.join(sorted(unknown))}")
    for name in arguments.names or MEASUREMENTS:
        figures = MEASUREMENTS[name](arguments.size)
        result = json.loads(json.dumps(figures), parse_float=lambda x: float(f"{float(x):.4g}"))
        print(json.dumps({name: result}, indent=2), flush=True)
        if arguments.size == 1:
            kept = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
            kept |= {"machine": {"kind": platform.machine(), "cores": os.cpu_count()}, name: result}
            RESULTS.parent.mkdir(exist_ok=True)
            RESULTS.write_text(json.dumps(kept, indent=2) + "\n")


if __name__ == "__main__":
    main()
