"""One row through all the Gaussians of a posterior at once.

A blend has dozens of small members, and for a single row each costs far more in calls to NumPy
than in arithmetic. Networks of one depth are padded with unused units to one shape, and go forward
and backward together. `Posterior.predict` is the reference.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from core.distributions import Distribution, union
from core.functions.layered import Layered
from core.linalg.covariance import Dense
from core.posterior.gaussian import Gaussian
from core.posterior.posterior import Posterior
from core.values import Array


class Predictor:
    """Predicts as the posterior does, and faster where it is asked for one row."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior, self._stacks = posterior, list[_Stack | _Alone]()
        alike, alone, self._others = defaultdict(list), [], []
        for index, member in enumerate(posterior.members):
            if member.stack is not None:
                alike[member.stack].append(index)
            elif isinstance(member, Gaussian) and member.linearised:
                alone.append(index)
            else:
                self._others.append(index)
        if not alike or len(posterior.members) - len(self._others) < 2:
            return
        members = cast(list[Gaussian], posterior.members)
        order = [index for group in alike.values() for index in group] + alone
        outputs = max(members[index].model.function.outputs for index in order)
        self._stacks += [_Stack([members[i] for i in group], outputs) for group in alike.values()]
        self._stacks += [_Alone(members[index], outputs) for index in alone]
        share = posterior.weights[order].sum()
        self._weights = [share, *posterior.weights[self._others]]
        self._warp = members[order[0]].model.warp
        self._latent = members[order[0]].model.likelihood.stacked(
            [members[i].model.likelihood for i in order],
            np.array([members[i].residual_dof for i in order]),
            posterior.weights[order] / share,
        )

    def predict(self, x: Array) -> Distribution:
        if len(x) != 1 or not self._stacks:
            return self._posterior.predict(x)
        means, covariances = zip(*(stack.outputs(x) for stack in self._stacks), strict=True)
        parts = [self._latent(np.concatenate(means).T, np.concatenate(covariances))]
        parts += [self._posterior.members[index].latent(x) for index in self._others]
        return self._warp.apply(union(parts, self._weights))


class _Alone(NamedTuple):
    """A Gaussian that goes through its own function, and only shares the likelihood's work."""

    member: Gaussian
    width: int

    def outputs(self, x: Array) -> tuple[Array, Array]:
        mean, covariance = self.member.all_outputs(x)
        if (own := len(mean)) < self.width:
            means, covariances = np.zeros((1, self.width)), np.zeros((1, self.width, self.width))
            means[:, :own], covariances[:, :own, :own] = mean.T, covariance
            return means, covariances
        return mean.T, covariance


class _Stack:
    """Members of one depth, as the rows of a (members, size) array of padded weights."""

    def __init__(self, members: list[Gaussian], outputs: int) -> None:
        networks = [cast(Layered, member.model.function) for member in members]
        widest = tuple(map(max, zip(*(network.hidden for network in networks), strict=True)))
        self._network = padded = replace(networks[0], hidden=widest, outputs=outputs)
        self._modes = np.zeros((len(members), padded.size))
        places = [k * padded.size + _places(own, padded) for k, own in enumerate(networks)]
        self._places = np.concatenate(places)
        self._modes.flat[self._places] = np.concatenate([member.mode for member in members])
        # With a single row, the axis of the rows is free to hold the outputs.
        self._seeds = np.tile(np.eye(outputs), (len(members), 1, 1))
        ends = np.cumsum([network.size for network in networks]).tolist()
        self._roots = [
            (cast(Dense, member.covariance).root, slice(end - len(member.mode), end))
            for member, end in zip(members, ends, strict=True)
        ]

    def outputs(self, x: Array) -> tuple[Array, Array]:
        """For one row: each member's (outputs,) mean and (outputs, outputs) covariance."""
        count, outputs, _ = self._seeds.shape
        mean, pullback = self._network.linearise(self._modes, x)
        layers = [
            (active[..., None] * delta[:, None]).reshape(count, -1, outputs)
            for active, delta in pullback(self._seeds).blocks()
        ]
        jacobian = np.concatenate(layers, axis=1).reshape(-1, outputs).take(self._places, axis=0)
        whites = [root.dot(jacobian[span]) for root, span in self._roots]
        return mean[..., 0], np.array([white.T.dot(white) for white in whites])


def _places(own: Layered, padded: Layered) -> Array:
    """Where each of a network's weights lies among those of a padded one."""
    layers = zip(padded.layers(np.arange(padded.size)), own.shapes, strict=True)
    return np.concatenate([layer[:fan_in, :units].ravel() for layer, (fan_in, units) in layers])
