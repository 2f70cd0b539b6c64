"""Errorbar: predictions with error bars. Importing this package loads none of the service.

    model = Client().fit(frame, target="strength")
    model.predict(new_rows)

The names in `__all__` are public. The modules, whose names start with `_`, are not.
"""

from typing import TYPE_CHECKING, Any

from errorbar._client import Client
from errorbar._display import Picture, Report
from errorbar._errors import (
    BusyError,
    ErrorbarError,
    ErrorbarWarning,
    FitError,
    InvalidError,
    NotFoundError,
    ServiceError,
    UnreachableError,
)
from errorbar._model import Model
from errorbar._records import Dataset

if TYPE_CHECKING:
    from errorbar._estimators import Classifier, Regressor

__all__ = [
    "BusyError",
    "Classifier",
    "Client",
    "Dataset",
    "ErrorbarError",
    "ErrorbarWarning",
    "FitError",
    "InvalidError",
    "Model",
    "NotFoundError",
    "Picture",
    "Regressor",
    "Report",
    "ServiceError",
    "UnreachableError",
]

# Pickles and tracebacks then hold the public names, which stay when modules move.
for _name in set(__all__) & set(globals()):
    globals()[_name].__module__ = __name__

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """The estimators load scikit-learn, which is slow, so they wait until they are named."""
        if name not in ("Classifier", "Regressor"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from errorbar import _estimators

        return getattr(_estimators, name)


def __dir__() -> list[str]:
    return __all__
