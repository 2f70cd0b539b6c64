"""One row through all the Gaussians of a posterior at once.

A blend has dozens of small members, and for a single row each costs far more in calls to NumPy
than in arithmetic. Networks of one depth are padded with idle units to one shape, and go forward
and backward together. `Posterior.predict` is the reference.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from core import links
from core.covariance import Dense
from core.families.network import ACTIVATIONS, Network
from core.likelihoods import LOG_VARIANCE_LIMIT, Regression
from core.members import Gaussian
from core.posterior import Posterior
from core.predictive import ClassMixture, Mixture, Predictive
from core.values import Array


class Stacked:
    """Predicts as the posterior does, and faster where it is asked for one row."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior = posterior
        members = [m for m in posterior.members if isinstance(m, Gaussian) and _is_plain(m)]
        self._stacks: list[_Stack] = []
        if len(members) != len(posterior.members) or len(members) == 1:
            return
        alike = defaultdict(list)
        for index, member in enumerate(members):
            network = member.model.network
            alike[replace(network, hidden=(1,) * len(network.hidden), outputs=1)].append(index)
        outputs = max(member.model.network.outputs for member in members)
        self._stacks = [_Stack([members[i] for i in group], outputs) for group in alike.values()]
        order = [index for group in alike.values() for index in group]
        self._weights = posterior.weights[order]
        self._likelihood = members[0].model.likelihood
        self._noise = np.array(
            [
                (noise.precision, noise.dof, members[index].residual_dof)
                for index in order
                if isinstance(noise := members[index].model.likelihood, Regression)
            ]
        ).T

    def predict(self, x: Array) -> Predictive:
        if len(x) != 1 or not self._stacks:
            return self._posterior.predict(x)
        mean, covariance = map(
            np.concatenate, zip(*(s.outputs(x) for s in self._stacks), strict=True)
        )
        if isinstance(self._likelihood, Regression):
            return self._numbers(mean, covariance)
        # The members share their link, so they can pass through it as if they were rows.
        each = links.from_gaussian(self._likelihood, mean.T, covariance, np.inf)
        assert isinstance(each, ClassMixture)
        weights = self._weights[None]
        return ClassMixture(weights @ each.probabilities, weights @ each.entropy)

    def _numbers(self, mean: Array, covariance: Array) -> Mixture:
        """As `links.from_gaussian`. An idle second output is 0, and leaves the noise as it is."""
        precision, dof, residual_dof = self._noise
        variance, weight_variance = 1 / precision, covariance[:, 0, 0]
        if mean.shape[1] > 1:
            level = mean[:, 1].clip(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT)
            spread = np.minimum(covariance[:, 1, 1], links.LOG_VARIANCE_SPREAD)
            variance = variance * np.exp(level + spread / 2)
        with np.errstate(divide="ignore"):
            joint_dof = 1 / (1 / dof + 1 / residual_dof)
        return Mixture(
            weights=self._weights,
            dof=joint_dof,
            location=mean[None, :, 0],
            scale=np.sqrt(variance + (1 - 2 / (dof + 1)) * weight_variance)[None],
            noise_variance=(variance / (1 - 2 / dof))[None],
            weight_variance=weight_variance[None],
        )


def _is_plain(member: Gaussian) -> bool:
    return member.linearised and isinstance(member.covariance, Dense)


class _Stack:
    """Members of one depth, as the rows of a (members, size) array of padded weights."""

    def __init__(self, members: list[Gaussian], outputs: int) -> None:
        networks = [member.model.network for member in members]
        widest = tuple(map(max, zip(*(network.hidden for network in networks), strict=True)))
        self._network = padded = replace(networks[0], hidden=widest, outputs=outputs)
        self._modes = np.zeros((len(members), padded.size))
        places = [k * padded.size + _places(own, padded) for k, own in enumerate(networks)]
        self._places = np.concatenate(places)
        self._modes.flat[self._places] = np.concatenate([member.mode for member in members])
        self._layers = padded.layers(self._modes)
        self._seeds = np.tile(np.eye(outputs), (len(members), 1, 1))
        ends = np.cumsum([network.size for network in networks]).tolist()
        self._roots = [
            (member.covariance.root, slice(end - len(member.mode), end))
            for member, end in zip(members, ends, strict=True)
            if isinstance(member.covariance, Dense)
        ]

    def outputs(self, x: Array) -> tuple[Array, Array]:
        """For one row: each member's (outputs,) mean and (outputs, outputs) covariance."""
        network, (count, outputs, _) = self._network, self._seeds.shape
        inputs, mean = network.forward(self._modes, network.design(x))
        # With a single row, the axis of the rows is free to hold the outputs.
        slope, deltas = ACTIVATIONS[network.activation].slope, [self._seeds]
        for matrix, active in zip(self._layers[:0:-1], inputs[:0:-1], strict=True):
            deltas.append((matrix[:, 1:] @ deltas[-1]) * slope(active[:, 1:]))
        layers = [
            (active[..., None] * delta[:, None]).reshape(count, -1, outputs)
            for active, delta in zip(inputs, deltas[::-1], strict=True)
        ]
        jacobian = np.concatenate(layers, axis=1).reshape(-1, outputs).take(self._places, axis=0)
        whites = [root.dot(jacobian[span]) for root, span in self._roots]
        return mean[..., 0], np.array([white.T.dot(white) for white in whites])


def _places(own: Network, padded: Network) -> Array:
    """Where each of a network's weights lies among those of a padded one."""
    layers = zip(padded.layers(np.arange(padded.size)), own.shapes, strict=True)
    return np.concatenate([layer[:fan_in, :units].ravel() for layer, (fan_in, units) in layers])
