"""One authority decides what a column is, and reads it."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fairsynth_edu import FairVAE, audit
from fairsynth_edu._table.errors import InputError, Option
from fairsynth_edu._table.kinds import numbers_of, type_column

ROWS = 4000


def reported(rng, median, steps):
    step = rng.choice(steps, ROWS)
    return ((rng.lognormal(np.log(median), 0.8, ROWS) / step).round() * step).astype(int)


def codes(rng, pool):
    return rng.choice(pool, ROWS, p=rng.dirichlet(np.ones(len(pool))))


@pytest.mark.parametrize("seed", range(5))
def test_rounded_amounts_are_not_codes_whatever_their_name(seed):
    rng = np.random.default_rng(seed)
    columns = {
        "number": [
            reported(rng, 40_000, [100, 1000, 1000, 5000]),
            reported(rng, 40, [1, 5, 10]),
            reported(rng, 20, [1, 3, 6, 6, 12, 12]),
            codes(rng, [5000, 10_000, 15_000, 20_000, 30_000, 50_000, 75_000, 150_000]),
        ],
        "category": [
            codes(rng, rng.choice(9999, 150, replace=False)),
            codes(rng, np.r_[10 * rng.choice(999, 100, replace=False), rng.choice(9999, 50)]),
        ],
    }
    for kind, examples in columns.items():
        assert {type_column(pd.Series(cells, name="v")).kind for cells in examples} == {kind}


@pytest.mark.filterwarnings("ignore:Treated as identifiers")
@pytest.mark.parametrize("asked", [None, {"job": "number", "age": "category"}])
def test_the_model_and_the_audit_give_each_column_the_same_kind(asked):
    rng, n = np.random.default_rng(0), 400
    table = pd.DataFrame(
        {
            "sex": rng.integers(1, 3, n),
            "hired": rng.integers(0, 2, n),
            "age": rng.integers(20, 40, n),
            "job": rng.choice([10, 51, 310, 4760], n),
            "patient_id": rng.integers(1000, 1100, n),
            "pay": [f"{x:.2f} €".replace(".", ",") for x in rng.uniform(10, 40, n)],
            "day": pd.date_range("2020-01-01", periods=n).strftime("%Y%m%d").astype(int),
            "same": 1,
        }
    )
    roles = {"target": "hired", "sensitive": "sex", "column_types": asked}
    model = FairVAE(max_epochs=1, **roles).fit(table)
    kinds = dict(zip(model.columns_["column"], model.columns_["kind"], strict=True))
    assert audit(table, **roles).to_dict()["method"]["columns"] == kinds
    usual = "category number number category identifier number date constant"
    assert kinds == dict(zip(table, usual.split(), strict=True)) | (asked or {})


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["($5.00)", "$1,200.50"], [-5, 1200.5]),
        (["12,50 €", "1.200,00 €"], [12.5, 1200]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["2.5", "1,5", "3"], [2.5, 1.5, 3]),
        (["7", "Exempt", "8", None], [7, np.nan, 8, np.nan]),
        (pd.Categorical([3, 1]), [3, 1]),
        (np.float32([0.7, np.inf]), [0.7, np.nan]),
    ],
)
def test_an_amount_is_read_however_it_is_written(cells, numbers):
    np.testing.assert_array_equal(numbers_of(pd.Series(cells)), numbers)


def test_years_of_two_digits_stay_in_their_century():
    rng, n = np.random.default_rng(0), 300
    born = pd.to_datetime("1951-01-01") + pd.to_timedelta(rng.integers(0, 15_000, n), "D")
    table = pd.DataFrame({"sex": ["F", "M"] * 150, "y": rng.integers(0, 2, n)})
    table["since"] = born.strftime("%m/%d/%y")
    new = FairVAE(target="y", sensitive="sex", max_epochs=1).fit(table).sample(20_000)
    assert new["since"].str[-2:].astype(int).between(51, 92).all()


def test_an_error_carries_its_cause_and_survives_another_process():
    table = pd.DataFrame({"sex": ["F", "M"], "hired": [0, 1]})
    with pytest.raises(InputError) as caught:
        audit(table, target="hired", sensitive="{gender}")
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, ValueError)
    assert (error.options, error.choices) == ([Option("sensitive", "{gender}")], ["sex", "hired"])
    assert error.worded(lambda option: f"--{option.name} {option.value}") == (
        "--sensitive {gender} is not a column. Choose from: sex, hired."
    )
