"""Constraints hold in every row of a copy, and cost its columns nothing."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fairsynth_edu import FairVAE
from fairsynth_edu._encoding.masks import masks_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def staff(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    man, score = rng.random(n) < 0.5, rng.normal(size=n).round(2)
    hired = rng.random(n) < 1 / (1 + np.exp(1 - score - man))
    return pd.DataFrame({"sex": np.where(man, "M", "F"), "score": score, "hired": hired}), rng


def fit(table, **options):
    return FairVAE(**{"target": "hired", "sensitive": "sex", "random_state": 0} | options).fit(
        table
    )


def amount(rng, n):
    shapes = [
        rng.uniform(0, 60, n),
        rng.gamma(2, 9, n),
        rng.normal(40, 12, n),
        rng.lognormal(3, 0.5, n),
    ]
    return shapes[rng.integers(len(shapes))].round(rng.integers(2))


def plant(kind, rng, n):
    """Columns a, b and perhaps c, and a query that every row keeps."""
    a, other, margin = amount(rng, n), np.abs(amount(rng, n)), int(rng.integers(1, 20))
    if kind == "order":
        return {"a": np.abs(a), "b": (np.abs(a) * rng.random(n)).round(1)}, "b <= a"
    if kind == "least difference":
        return {"a": a, "b": (a + margin + other).round(1)}, f"b - a > {margin} - 1e-6"
    if kind == "greatest difference":
        b = (a + rng.uniform(-margin, margin, n)).round(1)
        return {"a": a, "b": b}, f"abs(b - a) < {margin} + 1e-6"
    if kind == "sum":
        return {"a": a, "b": other, "c": (a + 2 * other).round(1)}, "abs(a + 2 * b - c) < 1e-6"
    if kind == "nested labels":
        unit = rng.integers(0, 24, n)
        labels = {
            "a": [f"unit {'pqrs'[u % 4]}{u}" for u in unit],
            "b": np.array(list("pqrs"))[unit % 4],
        }
        return labels, "a.str.get(5) == b"
    label = rng.choice(["owns", "rents", "other"], n)
    return {
        "a": label,
        "b": np.where(label == "rents", other, np.nan),
    }, "b.notna() == (a == 'rents')"


KINDS = ["order", "least difference", "greatest difference", "sum", "nested labels", "blank"]


@settings(
    max_examples=6,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.integers(0, 2**32 - 1), st.permutations(KINDS))
def test_planted_constraints_hold_and_move_no_mean(seed, kinds):
    table, rng = staff(1200, seed)
    queries = []
    for i, kind in enumerate(kinds[:4]):
        columns, query = plant(kind, rng, len(table))
        table = table.join(pd.DataFrame(columns).add_suffix(str(i)))
        queries.append(({f"{name}{i}": name for name in columns}, query))
    table = table[rng.permutation(table.columns)]
    copy = fit(table, fairness_weight=0, random_state=seed).sample(20_000)
    for names, query in queries:
        for rows in (table, copy):
            assert rows[list(names)].rename(columns=names).eval(query, engine="python").all(), query
    real = table.select_dtypes("number")
    assert ((copy[list(real)].mean() - real.mean()) / real.std()).abs().max() < 0.05


def test_an_order_is_found_on_17_rows_and_survives_a_mistyped_one():
    table, rng = staff(240)
    table["joined"] = pd.Timestamp("2008-01-01") + pd.to_timedelta(rng.integers(0, 3600, 240), "D")
    stay = pd.to_timedelta(np.r_[-200, rng.integers(30, 900, 239)], "D")
    table["left"] = (table["joined"] + stay).where(table.index < 17)
    copy = fit(table).sample(5000)
    assert not (copy["left"] < copy["joined"]).any()
    assert copy["left"].notna().mean() == pytest.approx(17 / 240, abs=0.015)


def test_a_sum_survives_a_mistyped_row_and_keeps_whole_scores_whole():
    table, rng = staff(600)
    table["test"], table["grade"] = rng.integers(20, 50, 600), rng.uniform(2, 4, 600).round(1)
    table["index"] = table["test"] / 80 + table["grade"] / 8
    table.loc[3, "index"] *= 1000
    copy = fit(table).sample(3000)
    assert np.allclose(copy["index"], copy["test"] / 80 + copy["grade"] / 8, atol=1e-9)
    assert copy["test"].mean() == pytest.approx(table["test"].mean(), abs=0.5)


def test_a_shift_ends_after_it_starts():
    table, rng = staff(800)
    start = rng.integers(6 * 60, 14 * 60, 800)
    for name, minutes in {"start": start, "end": start + rng.integers(60, 8 * 60, 800)}.items():
        table[name] = pd.to_datetime(minutes, unit="m").time
    copy = fit(table).sample(3000)
    assert (copy["start"] < copy["end"]).all()


@pytest.fixture(scope="module")
def decided():
    table, rng = staff()
    table["licence"] = rng.random(len(table)) < 0.75
    table["hired"] &= table["licence"]
    table["salary"] = (40_000 + 5000 * table["score"] + rng.normal(0, 3000, len(table))).round(-2)
    table["salary"] = table["salary"].where(table["hired"])
    reasons = rng.choice(["none", "references", "test", "late"], len(table))
    table["reason"] = np.where(table["hired"], "none", reasons)
    return table, fit(table)


def test_what_the_target_decides_follows_it_and_a_prerequisite_stays(decided):
    table, model = decided
    drawn = model.columns_.set_index("column")["drawn"].to_dict()
    before = dict.fromkeys(["sex", "score", "licence"], "before")
    assert drawn == before | {"hired": "target", "salary": "after", "reason": "after"}
    copy = model.sample(10_000)
    hired = copy[copy["hired"]]
    assert copy["salary"].notna().equals(copy["hired"])
    assert hired["licence"].all() and set(hired["reason"]) == {"none"}
    assert np.ptp(copy.groupby("sex")["hired"].mean()) < 0.01
    assert hired["salary"].corr(hired["score"]) == pytest.approx(
        table["salary"].corr(table["score"]), abs=0.06
    )


def test_late_columns_change_only_where_the_outcome_does_and_survive_saving(decided, tmp_path):
    _, model = decided
    fair, plain = model.sample(3000), model.retune(fairness_weight=0).sample(3000)
    same = fair["hired"] == plain["hired"]
    assert 0.8 < same.mean() < 1 and fair[same].equals(plain[same])
    model.save(tmp_path / "model.zip")
    assert FairVAE.load(tmp_path / "model.zip").sample(3000).equals(fair)
    assert model.sample(50, given={"reason": "late"})["salary"].isna().all()


def test_net_pay_stays_below_a_levelled_gross_pay():
    table, rng = staff()
    table["gross"] = (rng.lognormal(8.5, 0.5, 1500) * np.where(table["sex"] == "M", 1.4, 1)).round(
        2
    )
    table["net"] = (table["gross"] * (1 - rng.beta(2, 7, 1500))).round(2)
    copy = fit(table.drop(columns="hired"), target="gross").sample(20_000)
    means = copy.groupby("sex")["net"].mean()
    assert (copy["net"] <= copy["gross"]).all() and means.min() / means.max() > 0.96


def test_numbers_among_words_are_written_as_they_were_and_round_figures_stay_common():
    table, rng = staff(600)
    marks = rng.integers(60, 100, 600) + np.where(rng.random(600) < 0.2, 0.25, 0)
    table["mark"] = np.where(rng.random(600) < 0.1, "absent", marks.astype(str))
    marks = fit(table).sample(3000)["mark"].loc[lambda cells: cells != "absent"]
    assert marks.str.contains(".", regex=False).all()
    assert marks.str.endswith(".0").mean() == pytest.approx(0.8, abs=0.05)


def test_products_with_zeros_rounded_percentages_and_a_sentinel():
    table, rng = staff(900)
    table["rate"], table["hours"] = (
        rng.uniform(15, 60, 900).round(2),
        rng.integers(-9, 30, 900).clip(0),
    )
    table["overtime"] = (table["rate"] * table["hours"]).round(2)
    table["base"], table["share"] = rng.lognormal(11, 0.3, 900).round(), rng.choice([0, 5, 10], 900)
    table["bonus"] = (table["base"] * table["share"] / 100).round(2)
    table["due"] = rng.integers(300, 900, 900)
    table["done"] = (table["due"] * rng.uniform(0.6, 1, 900)).round()
    table["percent"] = (100 * table["done"] / table["due"]).round()
    table["age"] = np.where(rng.random(900) < 0.03, 8888, rng.integers(21, 80, 900))
    copy = fit(table).sample(5000)
    assert np.allclose(copy["overtime"], copy["rate"] * copy["hours"], atol=0.006)
    assert np.allclose(copy["bonus"], copy["base"] * copy["share"] / 100, atol=0.006)
    assert (copy["percent"] - 100 * copy["done"] / copy["due"]).abs().max() < 0.51
    assert not copy["age"].between(80, 8887).any() and (copy["age"] == 8888).any()


def test_only_the_admitted_enrol_and_as_often_in_each_group():
    table, rng = staff()
    table["enrolled"] = table["hired"] & (rng.random(len(table)) < 0.7)
    copy = fit(table).sample(20_000)
    rates = copy[copy["hired"]].groupby("sex")["enrolled"].mean()
    assert not (copy["enrolled"] & ~copy["hired"]).any() and np.ptp(rates) < 0.1


def test_where_two_masks_conflict_the_better_evidence_wins():
    rng = np.random.default_rng(0)
    level, job = rng.integers(0, 4, (2, 4000))
    job[(level == 0) & (job == 0)] = 1
    masks = masks_of(2, range(2), np.array([job, level, level]), [4, 4, 4], rows_each=1)
    both = masks[0][0] + masks[1][0]  # a row that has job 0 at level 0 all the same
    assert both.max() < 0 and (both[1:] < both[0]).all()
