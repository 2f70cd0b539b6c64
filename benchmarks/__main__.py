"""Run every benchmark in turn, or those named, and go on from where the last run stopped.

    python -m benchmarks DATA [NAME ...]

Results are kept in benchmarks/results/; delete a benchmark's files there to measure it afresh. A
benchmark whose peers are not installed is skipped: they are the `peers` dependency group. The exit
status is 1 if any benchmark fails.
"""

import argparse
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from benchmarks.ledger import FOLDER


class Benchmark(NamedTuple):
    """`arguments` may name {data}. One that `resumes` keeps its own results as it goes."""

    arguments: tuple[str, ...] = ("{data}",)
    needs: tuple[str, ...] = ()
    resumes: bool = True


BENCHMARKS = {
    "certified": Benchmark(resumes=False),
    "curves": Benchmark(needs=("emcee", "lmfit"), resumes=False),
    "posteriordb": Benchmark(),
    "calibration": Benchmark(()),
    "outcomes": Benchmark(()),
    "classics": Benchmark(needs=("sklearn",)),
    "classes": Benchmark(needs=("sklearn",)),
    "small": Benchmark(needs=("sklearn",)),
    "wild": Benchmark(("{data}/wild",), resumes=False),
    "verdicts": Benchmark(()),
    "drift": Benchmark((), resumes=False),
    "suggestions": Benchmark(("--table", "{data}/uci/concrete.csv"), resumes=False),
    "inversions": Benchmark((), resumes=False),
    "effects": Benchmark(()),
    "questions": Benchmark(resumes=False),
    "steps": Benchmark((), needs=("blackjax",)),
    "peers": Benchmark(needs=("bde", "laplace", "ngboost", "numpyro", "sklearn")),
    "checkpoints": Benchmark((), resumes=False),
    "service": Benchmark((), resumes=False),
    "stalls": Benchmark((), resumes=False),
    "studies": Benchmark(),
    "everyday": Benchmark(),
    "uci": Benchmark(),
}


def run(name: str, data: Path) -> bool:
    """Print a benchmark's report, and say whether it succeeded."""
    benchmark, kept = BENCHMARKS[name], FOLDER / f"{name}.txt"
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    command += [argument.format(data=data) for argument in benchmark.arguments]
    if benchmark.resumes:
        return subprocess.run(command).returncode == 0
    if kept.exists():
        print(kept.read_text())
        return True
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    print(finished.stdout)
    if finished.returncode == 0:
        FOLDER.mkdir(exist_ok=True)
        kept.write_text(finished.stdout)
    return finished.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=__doc__.splitlines()[0]
    )
    parser.add_argument("data", type=Path, help="the folder that holds uci/, small/ and the rest")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"no such folder: {options.data}")
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    skipped, failed = [], []
    for name in options.names or BENCHMARKS:
        if missing := [module for module in BENCHMARKS[name].needs if not find_spec(module)]:
            skipped.append(f"{name} (needs {', '.join(missing)})")
            continue
        print(f"\n## {name}\n", flush=True)
        if not run(name, options.data):
            failed.append(name)
    if skipped:
        print(f"Skipped for want of the `peers` dependency group: {'; '.join(skipped)}.")
    if failed:
        print(f"Failed: {', '.join(failed)}.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
