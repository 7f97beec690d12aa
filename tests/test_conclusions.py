"""A regression on a plain copy gives the real rows' answer, within its standard error or two."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from fairsynth_edu import FairVAE

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def plain_copy(table, target, n):
    model = FairVAE(target=target, sensitive="sex", fairness_weight=0, random_state=0)
    return model.fit(table).sample(n)


@pytest.fixture(scope="module")
def survey():
    rng, n = np.random.default_rng(1), 5000
    woman, parent = rng.random((2, n)) < 0.5
    years = rng.integers(0, 40, n)
    hours = (40 - 9 * woman * parent + rng.normal(0, 8, n)).round()
    pay = 9.5 + 0.3 * parent - 0.4 * woman * parent + (0.02 - 0.008 * woman) * years + 0.01 * hours
    real = pd.DataFrame({"sex": np.where(woman, "F", "M"), "parent": parent, "years": years})
    real = real.assign(hours=hours, pay=np.exp(pay + rng.normal(0, 0.7, n)).round())
    return real, plain_copy(real, "pay", 10 * n)


@pytest.mark.parametrize(
    "formula",
    [
        "np.log(pay) ~ sex * parent + sex * years + hours",
        "pay ~ sex * parent + years",
        "hours ~ sex * parent + years",
    ],
)
def test_each_group_keeps_its_own_slopes(survey, formula):
    real, copy = (smf.ols(formula, rows).fit() for rows in survey)
    assert ((copy.params - real.params) / real.bse).abs().max() < 1.5


def test_rare_titles_invent_no_gap():
    rng, n = np.random.default_rng(2), 1200
    man, grade = rng.random(n) < 0.5, rng.normal(size=250)
    odds = np.exp(np.outer(man - 0.5, grade)) / np.arange(1, 251) ** 0.6
    job = np.array([rng.choice(250, p=own / own.sum()) for own in odds])
    real = pd.DataFrame({"sex": np.where(man, "M", "F"), "job": [f"job {j}" for j in job]})
    real["pay"] = np.exp(10.5 + 0.3 * grade[job] + rng.normal(0, 0.05, n)).round()
    copy = plain_copy(real, "pay", 20_000)
    within = pd.DataFrame({"pay": np.log(copy["pay"]), "man": (copy["sex"] == "M") * 1.0})
    within -= within.groupby(copy["job"]).transform("mean")
    assert abs(within["pay"] @ within["man"] / (within["man"] @ within["man"])) < 0.015
