"""Rows sent for prediction: how they are read, filled in and flagged."""

import json

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

from app.encoding.encoder import Encoder
from app.errors import InvalidError
from app.tables.reading import table_from_rows
from core.preprocessing.imputation import COMPLETIONS, RANK, InputGaussian
from tests.app.tables.files import LIMITS, encode, fitted, notes, read, table_of


def correlated(rows, seed):
    x, noise, z, y = np.random.default_rng(seed).normal(size=(4, rows))
    return {"x": x, "w": 0.96 * x + 0.28 * noise, "z": z, "y": y}


@pytest.fixture(scope="module")
def numbers():
    return fitted(table_of(**correlated(3000, 0)), standardize=False)[0]


@pytest.fixture(scope="module")
def mixed():
    text = "load;cast;lot;share;y\n" + "".join(
        f"{n}.234,5;{n + 10}/02/2024;{['007', '12', 'B'][n % 3]};{n}%;{n % 4},5\n"
        for n in range(1, 10)
    )
    return fitted(read(text, missing=("-200",)), standardize=False)[0]


def test_a_file_is_read_as_the_training_file_was(mixed):
    table = read("Y;share;extra;LOT;cast;load\n2;3%;x;007;03/02/2024;1.234\n", mixed.expected)

    encoded = mixed.encode(table)

    assert table.preview()[0]["cast"] == "2024-02-03"
    assert encoded.x.tolist() == [[1234, 19756, 1, 0, 0, 0.03]]
    assert encoded.target.y.tolist() == [2]


def test_rows_in_json_or_in_a_stored_dataset_encode_alike(mixed):
    row = {"load": [1234.5], "cast": ["2024-02-12"], "lot": [7], "share": [0.02]}

    stored = mixed.encode(table_of(**row))

    assert stored.x.tolist() == encode(mixed, **row).x.tolist() == [[1234.5, 19765, 1, 0, 0, 0.02]]
    assert mixed.encode(table_of(**{**row, "load": [-200]})).incomplete.all()
    assert encode(mixed, **{**row, "load": [-200]}).incomplete.all()
    assert "percentages" in notes(encode(mixed, **{**row, "share": [2]}))


def test_a_point_stays_decimal_in_a_comma_separated_file(mixed):
    table = read("load,cast,lot,share\n1.234,2024-02-12,B,0\n", mixed.expected)

    assert table.preview()[0]["load"] == 1.234
    assert "ambiguous_decimal" in notes(table)


def test_hours_and_times_stand_in_for_each_other(numbers):
    clock, _ = fitted(read("at,y\n06:00,1\n18:30,2\n"), standardize=False)
    times = read("x,w,z\n0:30,0,0\n", numbers.expected)

    assert encode(clock, at=[6.5, "6:30 pm"]).x.tolist() == [[6.5], [18.5]]
    assert numbers.encode(times).x.tolist() == [[0.5, 0, 0]]
    assert "time_as_hours" in notes(times)


def test_faults_are_named_by_row_and_column(numbers):
    good = {"x": 1, "w": 1, "z": 1}
    attempts = [
        (lambda: table_from_rows([good, {**good, "w": "n/q"}], LIMITS, numbers.expected), "1/w"),
        (lambda: table_from_rows([good, {"x": 1, "w": 1}], LIMITS, numbers.expected), "1/z"),
        (lambda: read("x,w,z\n1,1,1\n1,1,1\n1,2 kg,1\n", numbers.expected), "2/w"),
        (lambda: numbers.encode(read("x,w\n1,1\n", numbers.expected)), "0/z"),
        (lambda: numbers.encode(read("x,w,z\n1,1,a\n")), "0/z"),
    ]
    for attempt, pointer in attempts:
        with pytest.raises(InvalidError) as refusal:
            attempt()
        assert [fault.pointer for fault in refusal.value.faults] == [f"/rows/{pointer}"]


def test_a_rare_unreadable_cell_does_not_stop_a_long_file(numbers):
    table = read("x,w,z\n" + "1,1,1\n" * 30 + "1,oops,1\n", numbers.expected)

    assert numbers.encode(table).incomplete.tolist() == [False] * 30 + [True]
    assert "row 31 (line 32)" in notes(table)["unreadable_cells"]


def test_the_training_files_odd_cells_do_not_stop_a_prediction():
    text = "x,y\n1,2\nbroken,3\n2,5\n4,1\n"
    encoder, _ = fitted(read(text))

    encoded = encoder.encode(read(text, encoder.expected))

    assert encoded.incomplete.tolist() == [False, True, False, False]


def test_a_missing_number_spreads_over_its_conditional_distribution(numbers):
    encoded = encode(numbers, x=[1.0, None], w=[None, None], z=[0.0, None])

    one, all_three = numbers.completions(encoded, np.arange(2))

    assert encoded.x[0].tolist() == pytest.approx([1, 0.96, 0], abs=0.03)
    assert one.shape == (COMPLETIONS, 3)
    assert one.mean(axis=0) == pytest.approx(encoded.x[0])
    assert one.std(axis=0) == pytest.approx([0, 0.28, 0], abs=0.02)
    expected = [[1, 0.96, 0], [0.96, 1, 0], [0, 0, 1]]
    assert np.cov(all_three.T, ddof=0) == pytest.approx(np.array(expected), abs=0.08)
    assert "'w' in row 1" in notes(encoded)["missing_features"]


@pytest.mark.parametrize("drop_first_level", [False, True])
def test_an_unknown_category_spreads_over_real_levels(drop_first_level):
    x = np.linspace(-1, 1, 80)
    table = table_of(x=x, k=np.where(x > 0.5, "high", "low"), y=np.sin(9 * x))
    encoder, _ = fitted(table, drop_first_level=drop_first_level)

    encoded = encode(encoder, x=[-0.9, 0.9, 0.9, 0.9], k=[None, None, "new", " LOW"])
    low = encoder.completions(encoded, np.arange(4))[:, :, -1]

    assert set(low.ravel()) == {0, 1}
    assert low[0].mean() > 0.9 > 0.5 > low[1].mean()
    assert (low[2].mean(), low[3].mean()) == (0.75, 1)
    assert encoded.extrapolating.tolist() == [False, False, True, False]
    assert "'new'" in notes(encoded)["unseen_category"]


def test_a_missing_date_spreads_with_its_cycles():
    days = np.arange("2020-01-01", "2022-06-01", dtype="datetime64[D]").astype(str)
    encoder, training = fitted(table_of(d=days, y=np.sin(np.arange(len(days)))))

    (completions,) = encoder.completions(encode(encoder, d=[None]), [0])

    assert completions[:, 0].std() == pytest.approx(training.x[:, 0].std(), rel=0.1)
    assert np.hypot(completions[:, 1], completions[:, 2]) == pytest.approx(1)


def test_training_gaps_are_filled_from_the_other_features_and_marked():
    columns = correlated(400, 1)
    gaps = np.arange(400) % 5 == 0

    encoder, training = fitted(
        table_of(**{**columns, "w": np.where(gaps, None, columns["w"])}), standardize=False
    )

    assert encoder.inputs[-1].name == "w:missing"
    assert np.array_equal(training.x[:, -1], gaps)
    assert np.std(training.x[gaps, 1] - columns["w"][gaps]) < 0.35


def test_extrapolation_is_beyond_a_range_or_off_the_correlations(numbers):
    encoded = encode(numbers, x=[0, 0, 1.5, 1.5, 1.5], w=[0, 0, -1.5, 1.5, None], z=[0, 6, 0, 0, 0])

    assert encoded.extrapolating.tolist() == [False, True, True, False, False]


@pytest.mark.parametrize("rows", [30, 300])
def test_ordinary_new_rows_seldom_extrapolate(rows):
    new = table_of(**correlated(500, 99))
    encoders = [fitted(table_of(**correlated(rows, seed)))[0] for seed in range(10)]

    assert np.mean([encoder.encode(new).extrapolating for encoder in encoders]) < 0.05


def test_a_row_encodes_the_same_alone_in_a_batch_and_after_storage(mixed):
    rows = {
        "load": [None, 2000, 5e3],
        "cast": ["2024-02-12", None, "2030-01-01"],
        "lot": ["B", None, "zz"],
        "share": [None, 0.05, 0.01],
    }
    stored = Encoder.from_json(json.loads(json.dumps(mixed.to_json(), allow_nan=False)))
    batch = encode(mixed, **rows)

    for row in range(3):
        alone = encode(stored, **{name: cells[row : row + 1] for name, cells in rows.items()})
        assert alone.extrapolating[0] == batch.extrapolating[row]
        assert stored.completions(alone, [0]) == pytest.approx(mixed.completions(batch, [row]))


@pytest.mark.parametrize("unknown", [3, RANK + 5])
def test_the_low_rank_gaussian_agrees_with_dense_algebra(unknown):
    rng = np.random.default_rng(2)
    width = RANK + 16
    x = rng.normal(size=(300, width)) @ rng.normal(size=(width, width))
    gaussian = InputGaussian.fit(x, 1.0)
    precision = (np.eye(width) - gaussian.factor @ gaussian.factor.T) / gaussian.floor
    covariance = np.linalg.inv(precision) * np.outer(gaussian.sd, gaussian.sd)
    holes, known = slice(unknown), slice(unknown, None)
    gain = covariance[holes, known] @ np.linalg.inv(covariance[known, known])
    row = x[:1].copy()
    row[0, holes] = np.nan

    root = gaussian.spread(np.arange(unknown), np.eye(unknown))

    assert covariance == pytest.approx(np.cov(x.T), abs=0.05 * x.var())
    assert gaussian.fill(row)[0, holes] == pytest.approx(
        gaussian.mean[holes] + gain @ (x[0] - gaussian.mean)[known]
    )
    assert root.T @ root == pytest.approx(
        covariance[holes, holes] - gain @ covariance[known, holes]
    )
    assert gaussian.distance(row)[0] == pytest.approx(
        mahalanobis(x[0, known], gaussian.mean[known], np.linalg.inv(covariance[known, known])) ** 2
    )
