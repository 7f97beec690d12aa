"""Models saved by a release still load, sample and retune.

Release 4445fab wrote every file in models/format_1: each model, its rows at seed 1, and in
expected.json what it said of itself. Never write them again; a new format gets a new folder.
Between them they hold every kind of column, notation, dtype, penalty and setting.
"""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

from fairsynth_edu import FairVAE

FOLDER = Path(__file__).parent / "models" / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.fixture(scope="module", params=EXPECTED)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return FairVAE.load(FOLDER / f"{name}.zip")


def as_text(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def test_it_opens_whole(name, model):
    expected = EXPECTED[name]
    assert {key: model.get_params()[key] for key in expected["settings"]} == expected["settings"]
    assert model.fairness_weight_ == expected["weight"]
    assert len(model.history_) == expected["steps"]
    assert model.columns_["kind"].tolist() == expected["kinds"]


def test_it_draws_the_same_rows_even_after_saving_again(name, model, tmp_path):
    expected = as_text(FOLDER / f"{name}.csv")
    model.save(tmp_path / "again.zip")
    for each in (model, FairVAE.load(tmp_path / "again.zip")):
        sample = each.sample(len(expected), random_state=1)
        rows = as_text(io.StringIO(sample.to_csv(index=False)))
        assert list(rows) == list(expected)
        # Another processor may round a draw away, or change the last digit of a float.
        short = [
            table.map(lambda cell: cell[:14] if "." in cell else cell) for table in (rows, expected)
        ]
        assert (short[0] == short[1]).all(axis=1).mean() > 0.97
        dtypes = [str(dtype).replace("object", "str") for dtype in sample.dtypes]  # as in pandas 2
        assert dtypes == [dtype.replace("object", "str") for dtype in EXPECTED[name]["dtypes"]]


def test_it_retunes(name, model):
    sample = model.retune(fairness_weight=0.3, penalty="parity").sample(20_000, random_state=1)
    outcome = sample[model.target]
    hit = outcome == outcome.min() if outcome.nunique() < 5 else outcome > outcome.median()
    first = model.sensitive if isinstance(model.sensitive, str) else model.sensitive[0]
    rates = hit.groupby(sample[first], observed=True).mean()
    assert rates.tolist() == pytest.approx(EXPECTED[name]["retuned"], abs=0.02)


def test_its_bias_comes_back_at_weight_0():
    plain = FairVAE.load(FOLDER / "mixed.zip").retune(fairness_weight=0).sample(20_000)
    rates = plain.groupby("sex", observed=True)["hired"].mean()
    assert rates.max() - rates.min() > 0.2
