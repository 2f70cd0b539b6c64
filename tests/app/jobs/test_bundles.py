import numpy as np

from app.jobs.bundles import bundled, unbundled
from core.kernels.state import STATUS
from tests.core.cases import saved


def test_arrays_come_back_with_their_types_shapes_and_order():
    matrix = np.arange(6.0).reshape(2, 3)
    arrays = {
        "flag": np.array(True),
        "number": 2.5,
        "text": np.array("ν ≠ ∞"),
        "rows": matrix,
        "columns": np.asfortranarray(matrix, np.float32),
        "strided": matrix[:, ::2],
        "empty": np.zeros((2, 0)),
        "record": np.ones(1, STATUS),
        "large": np.arange(10_000),
    }

    stored = saved(bundled(arrays))
    found = unbundled(stored)

    assert len(stored) == 5
    assert found.keys() == arrays.keys()
    for name, values in arrays.items():
        np.testing.assert_array_equal(found[name], values, strict=True)
        assert np.isfortran(found[name]) == np.isfortran(np.asarray(values))
        assert found[name].flags.writeable
