"""laplace-torch's `marglik_training`, after its regression example: 50 tanh units, Adam at 0.01 on
the whole table, full Gauss-Newton curvature, and the linearised predictive.

The example updates α and β after every one of 1,000 epochs, which takes minutes on these tables.
Here they are updated every 100 of 5,000, with the library's default of one α for each tensor.
"""

import warnings

import numpy as np
import torch
from laplace import marglik_training
from laplace.curvature.backpack import BackPackGGN
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.holdout import Predictor

UNITS, EPOCHS, EPOCHS_AN_UPDATE = 50, 5000, 100

# PyTorch says this of every Jacobian that BackPACK takes.
warnings.filterwarnings("ignore", "Full backward hook is firing")


def fit(x: np.ndarray, y: np.ndarray) -> Predictor:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Linear(x.shape[1], UNITS), torch.nn.Tanh(), torch.nn.Linear(UNITS, 1)
    )
    rows = TensorDataset(torch.tensor(x).float(), torch.tensor(y[:, None]).float())
    # One slice of the table: collating it row by row would cost more than the training step.
    loader = DataLoader(rows, batch_size=None, sampler=[slice(None)])
    posterior, *_ = marglik_training(
        network,
        loader,
        likelihood="regression",
        hessian_structure="full",
        backend=BackPackGGN,
        n_epochs=EPOCHS,
        marglik_frequency=EPOCHS_AN_UPDATE,
        optimizer_kwargs={"lr": 1e-2},
    )

    def predict(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, variance = posterior(torch.tensor(rows).float())
        deviation = (variance + posterior.sigma_noise**2).sqrt()
        return mean.detach().numpy().ravel(), deviation.detach().numpy().ravel()

    return predict
