"""A fit with the shape of a sampler, whose speed and faults a test can choose."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.errors import InvalidError
from app.storage import ids
from core.stages import Stage, Step, pulse


class Outcome(NamedTuple):
    report: dict
    arrays: dict


class Toy:
    """`stages` stages of `units` random walks, `steps` long, each starting where the last ended."""

    def __init__(self, spec, table):
        self.spec = {"stages": 2, "units": 3, "steps": 4, "pause": 0.0, "seed": 0} | spec
        self.origin = float(table["x"].sum())

    def plan(self, carried, results):
        done = 0 if carried is None else int(carried["done"])
        stages = self.spec["stages"]
        if done == stages:
            walks = np.stack([result["walk"] for result in results])
            arrays = {"walks": walks, "ballast": np.ones(self.spec.get("ballast", 0))}
            return Outcome({"summary": {"stages": done}}, arrays)
        start = self.origin + sum(result["walk"].sum() for result in results)
        units = [
            {"key": np.array([done, unit]), "taken": np.array(0), "at": np.array([start])}
            for unit in range(self.spec["units"])
        ]
        carried = {"done": np.array(done + 1)}
        span = done / stages, (done + 1) / stages
        return Stage(f"stage {done}", *span, carried, units, self.spec.get("brief", False))

    def advance(self, state):
        # Changes its state in place, as compiled samplers do.
        while state["taken"] < self.spec["steps"]:
            rng = np.random.default_rng([self.spec["seed"], *state["key"], int(state["taken"])])
            state["at"] += rng.normal()
            self.misbehave(state)
            end = time.monotonic() + self.spec["pause"]
            while time.monotonic() < end:
                pulse()
                time.sleep(0.002)
            state["taken"] += 1
            yield Step(state, state["taken"] / self.spec["steps"], {"walk": state["at"]})

    def misbehave(self, state):
        if "trail" in self.spec:
            with Path(self.spec["trail"]).open("a") as trail:
                print(os.getpid(), *state["key"], state["taken"], file=trail)
        match self.spec.get("fault"):
            case "invalid":
                raise InvalidError("Use fewer weights.")
            case "bug":
                raise KeyError(f"a cell of the user's, in {__file__}")
            case "exit":
                os._exit(1)
            case "hang":
                time.sleep(600)
            case "hoard":
                self.hoard = np.ones(self.spec["bytes"] // 8)
            case "meet":  # Ends only when every unit of the stage is running at the same time.
                folder = Path(self.spec["folder"])
                mine = folder / "-".join(map(str, state["key"]))
                mine.touch()
                try:
                    while len(list(folder.glob(f"{state['key'][0]}-*"))) < self.spec["units"]:
                        pulse()
                        time.sleep(0.01)
                except BaseException:
                    mine.unlink()
                    raise


TABLE = {"x": np.arange(3.0)}


def submit(store, needs_kernels=False, **spec):
    dataset, _ = store.put_dataset("ds_toy", None, {}, TABLE)
    model_id = ids.model_id(dataset.id, spec)
    return store.submit(model_id, dataset.id, spec, needs_kernels=needs_kernels)[0]


def unbroken(stages=2, units=3, steps=4, seed=0, **_):
    """The walks that a fit must give, worked out without stages or steps."""
    start = TABLE["x"].sum()
    for stage in range(stages):
        moves = [
            [start] + [np.random.default_rng([seed, stage, u, t]).normal() for t in range(steps)]
            for u in range(units)
        ]
        walks = np.cumsum(moves, axis=1)[:, 1:]
        start = TABLE["x"].sum() + sum(walk.sum() for walk in walks)
    return walks
