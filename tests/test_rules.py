"""What every real row keeps, every synthetic row keeps; and nobody real comes out."""

import numpy as np
import pandas as pd
import pytest

from fairsynth_edu import FairVAE

pytestmark = pytest.mark.filterwarnings("ignore:Treated as identifiers", "ignore:In 'zip'")
N = 1200


def fitted(columns, target="hired", **settings):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"sex": ["F", "M"] * (N // 2), "hired": rng.integers(0, 2, N)} | columns)
    model = FairVAE(target=target, sensitive="sex", random_state=0, **settings).fit(real)
    return real, model, model.sample(5000)


@pytest.fixture(scope="module")
def amounts():
    rng = np.random.default_rng(1)
    gross, rate, hours = (
        rng.uniform(2000, 9000, N).round(2),
        rng.integers(12, 60, N),
        rng.integers(5, 45, N),
    )
    tax, low = rng.uniform(100, 900, N).round(2), rng.integers(20_000, 90_000, N)
    tip = np.where(rng.random(N) < 0.6, 0, rng.integers(1, 300, N))
    columns = {"gross": gross, "tax": tax, "tip": tip, "net": (gross - tax + tip).round(2)}
    columns |= {"rate": rate, "hours": hours, "wage": rate * hours}
    columns |= {"low": low, "high": low + rng.integers(0, 9000, N)}
    shares = np.diff(np.sort(rng.integers(0, 101, (N, 2))), prepend=0, append=100)
    columns |= dict(zip(["work", "home", "play"], shares.T, strict=True))
    return fitted(columns | dict(pd.get_dummies(rng.choice(list("abcde"), N)).items()))


@pytest.mark.parametrize(
    "rule",
    [
        "abs(gross - tax + tip - net) < 1e-6",
        "wage == rate * hours",
        "low <= high",
        "work + home + play == 100 and work >= 0 and home >= 0 and play >= 0",
        "1 * a + 1 * b + 1 * c + 1 * d + 1 * e == 1",
    ],
)
def test_a_rule_between_amounts_holds_in_every_row(amounts, rule):
    real, _, new = amounts
    assert real.eval(rule).all() and new.eval(rule).all()


def test_the_rules_cost_the_columns_little_and_survive_saving(amounts, tmp_path):
    real, model, new = amounts
    real, ours = (rows.drop(columns="sex").astype(float) for rows in (real, new))
    assert ((ours.mean() - real.mean()) / real.std()).abs().max() < 0.15
    assert (ours.min() >= real.min()).all() and (ours.max() <= real.max()).all()
    assert model.columns_.set_index("column")["follows"]["wage"] in ("rate, hours", "hours, rate")
    model.save(tmp_path / "model")
    assert FairVAE.load(tmp_path / "model").sample(5000).equals(new)


def test_a_derived_column_can_be_given(amounts):
    rows = amounts[1].sample(200, given={"wage": 600})
    assert (rows["wage"] == 600).all() and (rows["rate"] * rows["hours"]).between(500, 700).all()


def test_places_times_and_repeats():
    rng = np.random.default_rng(2)
    centres, town = rng.uniform(-60, 60, (15, 2)), rng.integers(0, 15, N)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, N), "D")
    opened = days + pd.to_timedelta(rng.integers(8 * 3600, 16 * 3600, N), "s")
    columns = dict(zip("xy", (centres[town] + rng.normal(0, 0.02, (N, 2))).round(4).T, strict=True))
    columns |= {"town": [f"town {t}" for t in town], "opened": opened}
    columns["closed"] = opened + pd.to_timedelta(rng.integers(60, 3600, N), "s")
    asked = rng.integers(1000, 9000, N)
    columns |= {
        "asked": asked,
        "paid": np.where(rng.random(N) < 0.3, asked, rng.integers(1, 9000, N)),
    }
    _, _, new = fitted(columns)
    assert np.abs(new[["x", "y"]].to_numpy() - centres[new["town"].str[5:].astype(int)]).max() < 0.2
    assert new["opened"].dt.hour.between(8, 15).all()
    assert (new["closed"] - new["opened"]).dt.total_seconds().between(60, 3600).all()
    assert (new["paid"] == new["asked"]).mean() == pytest.approx(0.3, abs=0.04)


@pytest.fixture(scope="module")
def payroll():
    rng = np.random.default_rng(3)
    skill, extra = rng.normal(size=N).round(2), rng.integers(0, 4000, N)
    pay = np.exp(10.5 + 0.3 * skill + 0.4 * (np.arange(N) % 2) + rng.normal(0, 0.2, N)).round()
    band = pd.cut(pay, [0, 35_000, 60_000, np.inf], labels=["low", "middle", "high"]).astype(str)
    columns = {"skill": skill, "pay": pay, "log": np.log(pay).round(3), "band": band}
    return columns | {
        "decile": pd.qcut(-pay, 10, labels=False),
        "extra": extra,
        "total": pay + extra,
    }


def test_columns_that_follow_from_the_outcome_are_levelled_with_it(payroll):
    real, model, new = fitted(payroll, "pay")
    about = model.columns_.set_index("column")
    late = about.index[about["reason"].str.contains("follows from the target")]
    assert set(late) == {"log", "band", "decile", "total"}
    for name in ("log", "decile", "total"):
        before, after = (np.ptp(rows.groupby("sex")[name].mean()) for rows in (real, new))
        assert after < 0.05 * before
    assert (new["log"] - np.log(new["pay"])).abs().quantile(0.95) < 0.02
    assert ((new["band"] == "low") == (new["pay"] <= 35_000)).mean() > 0.995
    assert (new["total"] == new["pay"] + new["extra"]).all()
    with pytest.raises(ValueError, match="admissible='band' follows from the target"):
        model.retune(admissible="band")


@pytest.mark.parametrize("total", ["rate + hours", "rate * hours"])
def test_the_parts_of_a_target_stay_in_range_and_still_make_it_up(total):
    rng = np.random.default_rng(6)
    parts = pd.DataFrame(
        {"rate": rng.integers(10, 40, N) + np.arange(N) % 2 * 12, "hours": rng.integers(5, 80, N)}
    )
    real, _, new = fitted(dict(parts.items()) | {"pay": parts.eval(total)}, "pay", max_epochs=5)
    assert new["hours"].between(5, 79).all() and (new["pay"] == new.eval(total)).all()
    before, after = (np.ptp(rows.groupby("sex")["pay"].mean()) for rows in (real, new))
    assert after < 0.05 * before


def test_a_column_that_decides_the_target_follows_it_or_is_warned_of():
    rng = np.random.default_rng(7)
    score = rng.normal(np.arange(N) % 2, 1).round(1)
    status = np.where(score > 0.5, "approved", rng.choice(["denied", "withdrawn"], N))
    _, _, new = fitted({"hired": score > 0.5, "status": status}, max_epochs=2)
    assert (new["hired"] == (new["status"] == "approved")).all()
    with pytest.warns(UserWarning, match="all but decide the target"):
        fitted({"hired": score > 0.5, "score": score}, max_epochs=2)


def test_a_number_for_each_label_stays_with_its_label():
    grade = np.random.default_rng(8).geometric(0.25, N).clip(max=14)
    _, _, new = fitted({"title": [f"grade {g}" for g in grade], "step": grade}, max_epochs=5)
    assert (new["title"].str[6:].astype(int) == new["step"]).all()


def test_a_second_copy_of_the_decision_never_contradicts_it():
    hired = np.random.default_rng(4).random(N) < np.tile([0.2, 0.6], N // 2)
    _, _, new = fitted({"hired": hired, "letter": np.where(hired, "offer", "regret")})
    assert (new["hired"] == (new["letter"] == "offer")).all()


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(5)
    names = [f"Given{i} Family{i}" for i in range(8)]
    salary, debt = rng.integers(40_000, 120_000, (2, N))
    salary[0], debt[:2] = 9_876_543, -99_999_999_999
    columns = {
        "EMPID": rng.choice(rng.integers(10**4, 10**5, 90), N),
        "salary": salary,
        "debt": debt,
    }
    columns |= {"ReviewedBy": rng.choice(names, N), "badge_id": rng.integers(500, 620, N)}
    columns["sparse"] = np.r_[5e6, rng.integers(2000, 9000, 17), np.full(N - 18, np.nan)]
    columns["zip"] = np.r_[np.repeat([1810, 1886], 10), rng.integers(2200, 9000, N - 20)]
    return fitted(
        columns | {"mentor_name": rng.choice(names, N), "dept_id": rng.integers(1, 60, N)},
        max_epochs=2,
        column_types={"mentor_name": "category"},
    )


def test_people_are_replaced_however_often_they_repeat_unless_kept(people):
    real, _, new = people
    shown = {name: new[name].isin(real[name]).mean() for name in real}
    assert [shown[name] for name in ("EMPID", "ReviewedBy", "badge_id")] == [0, 0, 0]
    assert [shown[name] for name in ("mentor_name", "dept_id")] == [1, 1]


def test_extreme_amounts_leave_no_trace_and_rare_codes_swell_no_common_one(people):
    _, _, new = people
    assert new["salary"].max() < 121_000 and new["debt"].min() > 39_000
    assert new["sparse"].max() < 9000
    assert new["zip"].value_counts(normalize=True).iloc[0] < 0.03


def test_the_warning_about_rare_labels_gives_the_cost_and_the_setting():
    titles = [f"title {i // 3}" for i in range(300)] + ["clerk"] * (N - 300)
    with pytest.warns(
        UserWarning, match=r"300 rows \(25.0%\).*min_value_count=3 would replace 0.0%"
    ):
        fitted({"title": titles}, max_epochs=1)
