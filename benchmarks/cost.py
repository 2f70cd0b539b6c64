"""The default fit's CPU time beside another release's, on the everyday tables.

    python -m benchmarks.cost DATA COMMAND

COMMAND is that release's `errorbar`. Both services run at once, each with one worker, and take
turns at fitting the first fold of each table.
"""

import argparse
import shlex
from pathlib import Path

import numpy as np

from benchmarks.everyday import FOLDS, cases
from benchmarks.ledger import print_table
from benchmarks.rows import Sheet
from benchmarks.server import serving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("release", type=shlex.split, metavar="COMMAND")
    options, seconds = parser.parse_args(), {}
    with serving(workers=1) as ours, serving(workers=1, command=options.release) as theirs:
        for case in (case for case in cases(options.data) if case.group == "everyday"):
            sheet = Sheet.read(case.path)
            table = sheet.take(np.arange(len(sheet)) % FOLDS > 0).csv()
            models = (each.fit(each.upload(table), case.target) for each in (ours, theirs))
            seconds[case.name] = [model["summary"]["cpu_seconds"] for model in models]
    times = np.array(list(seconds.values()))
    seconds |= {"Total": times.sum(axis=0), "Geometric mean": np.exp(np.log(times).mean(axis=0))}
    rows = ([name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}"] for name, (a, b) in seconds.items())
    print_table(["Table", "CPU s", "The release's", "Ratio"], rows)


if __name__ == "__main__":
    main()
