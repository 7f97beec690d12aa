"""Models saved by a release still load, sample and retune.

Release 4445fab wrote models/format_1, 045fadf format_2, 55854fd format_3, and the next format_4:
each model, some of its rows, and in expected.json what it said of itself. Never write them again.
Between them they hold every kind of column, notation, dtype, penalty and setting.
"""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from fairsynth_edu import FairVAE

FOLDER = Path(__file__).parent / "models" / "format_1"
EXPECTED = {
    name: expected | {"folder": file.parent}
    for file in sorted(FOLDER.parent.glob("*/expected.json"))
    for name, expected in json.loads(file.read_text("utf-8")).items()
}


@pytest.fixture(scope="module", params=EXPECTED)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return FairVAE.load(EXPECTED[name]["folder"] / f"{name}.zip")


def as_text(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def ranked(texts):
    numbers = pd.to_numeric(texts, errors="coerce")
    return (numbers if numbers.notna().all() else texts).rank()


def test_it_opens_whole(name, model):
    expected = EXPECTED[name]
    assert {key: model.get_params()[key] for key in expected["settings"]} == expected["settings"]
    assert model.fairness_weight_ == expected["weight"]
    assert len(model.history_) == expected["steps"]
    assert model.columns_["kind"].tolist() == expected["kinds"]


def test_it_draws_rows_like_the_releases_even_after_saving_again(name, model, tmp_path):
    """Each column, and each pair's correlation, within what two samples differ by."""
    model.save(tmp_path / "again.zip")
    sample = model.sample(3000, random_state=1)
    assert FairVAE.load(tmp_path / "again.zip").sample(3000, random_state=1).equals(sample)
    dtypes = [str(dtype).replace("object", "str") for dtype in sample.dtypes]  # as in pandas 2
    assert dtypes == [dtype.replace("object", "str") for dtype in EXPECTED[name]["dtypes"]]

    old = as_text(EXPECTED[name]["folder"] / f"{name}.csv.gz")
    new = as_text(io.StringIO(sample.to_csv(index=False)))
    assert list(old) == list(new)
    both = pd.concat([old, new]).loc[:, (model.columns_["kind"] != "identifier").to_numpy()]
    if name == "amount":  # the release stopped short of parity, and today's model reaches it
        assert np.ptp(sample.groupby("sex")["pay"].mean()) < 200
        both = both.drop(columns="sex")
    ranks = both.apply(ranked)
    old, new = ranks[: len(old)], ranks[len(old) :]
    assert min(ks_2samp(old[column], new[column]).pvalue for column in ranks) > 1e-4
    assert (old.corr() - new.corr()).abs().max(axis=None) < 0.15


def test_its_dates_stay_in_order():
    sample = FairVAE.load(FOLDER / "dates.zip").sample(3000)
    nights = (sample["end"] - sample["start"]).dt.days.dropna()
    assert nights.min() >= 0 and nights.median() == 5


def test_it_can_be_made_blind_and_saved(tmp_path):
    model = FairVAE.load(FOLDER / "mixed.zip")
    blind = model.retune(blind=True, fairness_weight=1)
    aimed = blind.fairness_.query("aimed_at").iloc[0]
    assert aimed["subject"] == "model without sensitive" and aimed["after"] > aimed["before"] + 0.1
    blind.save(tmp_path / "blind.zip")
    assert FairVAE.load(tmp_path / "blind.zip").sample(2000).equals(blind.sample(2000))


def test_it_retunes(name, model):
    if name == "amount":  # the release's search stopped short of parity on this one
        samples = (model.retune(fairness_weight=w).sample(5000, random_state=1) for w in (0, 1))
        gaps = [rows.groupby("sex")["pay"].mean().diff().iloc[-1] for rows in samples]
        assert gaps == pytest.approx([8500, 0], abs=400)
        return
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


def test_format_2_keeps_its_rules_its_followers_and_its_bias():
    model = FairVAE.load(FOLDER.with_name("format_2") / "payroll.zip")
    fair, plain = (model.retune(fairness_weight=w).sample(4000) for w in (1, 0))
    assert (fair["total"] == fair["bonus"] + 10 * fair["experience"]).all()
    assert fair["at"].dt.hour.between(9, 14).all() and fair["log"].corr(fair["pay"]) > 0.98
    gaps = [rows.groupby("sex")["pay"].mean().diff().iloc[-1] for rows in (fair, plain)]
    assert gaps == pytest.approx([0, 9000], abs=900)


def test_format_3_keeps_its_rules_and_its_derived_column():
    rows = FairVAE.load(FOLDER.with_name("format_3") / "rules.zip").sample(4000, random_state=1)
    assert (rows["total"] == rows["base"] + rows["bonus"]).all()
    assert (rows["start"] <= rows["end"]).all()
    assert (rows.groupby("town")["county"].nunique() == 1).all()
    assert rows["log_wage"].corr(rows["wage"], method="spearman") > 0.98


def test_format_3_keeps_its_account_and_its_blind_aim():
    model = FairVAE.load(FOLDER.with_name("format_3") / "private.zip")
    assert model.domain == {"test_score": (0, 100), "sex": ["Female", "Male"]}
    assert (model.epsilon, model.n_rows_, len(model.privacy_)) == (1, 5977, 41)
    assert model.privacy_["total_epsilon"].iloc[-1] == pytest.approx(1)
    models = model, model.retune(), model.retune(fairness_weight=0)
    rates = [m.sample(20_000).groupby("sex")["hired"].mean() for m in models]
    assert [r["Male"] - r["Female"] for r in rates] == pytest.approx(
        [-0.026, -0.026, 0.314], abs=0.02
    )
    assert model.retune().fairness_.query("aimed_at")["subject"].item() == "model without sensitive"
