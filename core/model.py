"""A network with its likelihood: all that is needed, besides weights, to predict."""

import json
import math
from dataclasses import asdict, dataclass, replace

import numpy as np

from core.families.network import Network
from core.likelihoods import Classification, Likelihood, Regression
from core.problem import Problem
from core.values import Array

# Each kind of noise: whether it has heavy tails, and whether it depends on the inputs.
NOISE_KINDS = {
    "gaussian": (False, False),
    "student_t": (True, False),
    "heteroscedastic": (False, True),
    "heteroscedastic_student_t": (True, True),
}
STARTING_DOF = 5.0


@dataclass(frozen=True)
class Model:
    network: Network
    likelihood: Likelihood

    @property
    def noise(self) -> str | None:
        """The key in `NOISE_KINDS`; None for classes."""
        if isinstance(self.likelihood, Classification):
            return None
        traits = (math.isfinite(self.likelihood.dof), self.likelihood.varying)
        return next(kind for kind, known in NOISE_KINDS.items() if known == traits)

    def with_noise(self, kind: str) -> "Model":
        """The same network under another kind of noise. Classes are left as they are."""
        if isinstance(self.likelihood, Classification):
            return self
        heavy, varying = NOISE_KINDS[kind]
        noise = Regression(self.likelihood.precision, STARTING_DOF if heavy else math.inf, varying)
        return Model(replace(self.network, outputs=noise.outputs), noise)

    def pack(self) -> Array:
        return np.array(json.dumps(asdict(self)))

    @classmethod
    def unpack(cls, packed: Array) -> "Model":
        fields = json.loads(packed.item())
        network, likelihood = fields["network"], fields["likelihood"]
        network |= {"powers": tuple(network["powers"]), "hidden": tuple(network["hidden"])}
        kind = Classification if "classes" in likelihood else Regression
        return cls(Network(**network), kind(**likelihood))


def build_model(
    problem: Problem, hidden: tuple[int, ...] | None = None, idle: tuple[int, ...] = ()
) -> Model:
    """The model that the problem names, or that with other hidden layers and no `idle` inputs.

    Where the problem leaves them open, it is linear with Gaussian noise.
    """
    family = problem.family
    likelihood: Likelihood = (
        Classification(problem.classes)
        if problem.classes
        else Regression(problem.noise.precision or 1 / problem.target_variance)
    )
    network = Network(
        powers=tuple(
            0 if i in idle else family.degree if numeric else 1
            for i, numeric in enumerate(problem.numeric)
        ),
        hidden=family.hidden if hidden is None else hidden,
        outputs=likelihood.outputs,
        activation=family.activation,
        intercept=family.intercept,
    )
    model = Model(network, likelihood)
    return model if problem.noise.kind == "auto" else model.with_noise(problem.noise.kind)
