"""The private fit. Its noise takes no seed, so tolerances are many times as wide as it is.

The guarantee has three parts, which are tested apart: one row moves each exact answer by 1 at most;
each answer has the noise that the account states; and all that leaves follows from those answers.
"""

import math
import warnings
from decimal import Decimal
from unittest.mock import patch
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import chi2, norm
from sklearn.exceptions import NotFittedError

from benchmarks.private_fit import (
    LABEL,
    OUTLIER,
    neighbouring_tables,
    overheard,
    release,
    told_apart,
)
from fairsynth_edu import FairVAE, make_biased_table
from fairsynth_edu._privacy.curator import Curator, RealRows, View
from fairsynth_edu._privacy.domain import public_frame
from fairsynth_edu._privacy.pairs import Particles

ROLES = {"target": "hired", "sensitive": "sex"}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def fit(table, **settings):
    return FairVAE(**ROLES | {"epsilon": 1, "max_epochs": 2, "random_state": 0} | settings).fit(
        table
    )


def replaying(questions):
    """The curator gives these answers again, whatever its table holds."""
    answers, ask = iter(questions), Curator._ask

    def replay(self, *question):
        ask(self, *question)
        return next(answers).answer

    return patch.object(Curator, "_ask", replay)


def all_that_leaves(table, path):
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as notes:
        model = fit(table)
    model.save(path)
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    frames = model.sample(5000), model.columns_, model.history_, model.privacy_, model.fairness_
    words = [f"{frame.to_csv()} {frame.dtypes} {frame.attrs}" for frame in frames]
    return model, parts, [*words, str(model.n_rows_), *(str(note.message) for note in notes)]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    table = neighbouring_tables(4000)[1]
    with overheard() as questions:
        return questions, *all_that_leaves(table, tmp_path_factory.mktemp("private") / "model.zip")


@pytest.fixture(scope="module")
def model(planted):
    return planted[1]


def test_all_that_leaves_follows_from_the_noisy_answers(planted, tmp_path):
    questions, _, *left = planted
    other = neighbouring_tables(4000)[0].iloc[:3].assign(test_score=-1.0)
    other.attrs["file"] = "another.csv"
    with replaying(questions):
        assert list(all_that_leaves(other, tmp_path / "model.zip")[1:]) == left


def test_the_planted_values_are_in_no_sample_message_or_file(planted):
    _, _, parts, words = planted
    text = parts["model.json"].decode() + "".join(words)
    assert "chess" in text and LABEL not in text and str(OUTLIER) not in text
    assert not any(np.float64(OUTLIER).tobytes() in data for data in parts.values())


@pytest.mark.parametrize("noisy", [True, False])
def test_only_without_noise_are_neighbours_told_apart_better_than_epsilon_allows(noisy):
    """It takes 28 right guesses of 28. The best test is right 54% of the time: 1 in 20 million."""
    settle = Particles.settle
    with patch.object(
        Particles, "settle", lambda self, *_: settle(self, 1)
    ):  # this only saves time
        shown = told_apart(28, noisy, confidence=0.9998)["epsilon_shown"].max()
    assert (shown <= 1) == noisy


@pytest.fixture(scope="module")
def mixed():
    rng, n = np.random.default_rng(0), 3000
    days = pd.Series(pd.Timestamp("2005-01-01") + pd.to_timedelta(rng.integers(0, 3000, n), "D"))
    columns = {
        "start": days.mask(rng.random(n) < 0.2),
        "end": days.dt.strftime("%d/%m/%Y").astype(object),
        "pay": pd.Series([f"${x:,.2f}" for x in rng.uniform(20_000, 90_000, n)], dtype=object),
        "age": pd.array(rng.integers(18, 66, n), "Int64"),
        "grade": pd.Categorical(rng.choice(["low", "high"], n), ["low", "high", "unused"]),
        "note": [f"Person {i} called" for i in range(n)],
    }
    table = make_biased_table(n, random_state=0)[["sex", "hired"]].assign(**columns)
    with overheard() as questions:
        return table, fit(table, epsilon=20), questions


def test_dates_amounts_blanks_and_text_keep_their_form(mixed):
    table, model, _ = mixed
    sample = model.sample(5000)
    assert sample.dtypes.astype(str).equals(table.dtypes.astype(str))
    assert sample["start"].isna().mean() == pytest.approx(0.2, abs=0.06)
    for days in (
        sample["start"],
        pd.to_datetime(sample["end"], format="%d/%m/%Y", errors="coerce"),
    ):
        assert abs(days.median() - table["start"].median()) < pd.Timedelta(days=365)
    assert sample["pay"].str.fullmatch(r"\$\d\d,\d{3}\.\d\d").mean() > 0.9
    assert sample["age"].median() == pytest.approx(42, abs=4)
    assert "unused" not in sample["grade"].cat.categories
    assert not sample["note"].str.contains("Person").any()


@pytest.mark.parametrize("odd", [[1, 2], "1.234,5", "12/31/2020", 10**400, Decimal("sNaN"), None])
def test_one_row_moves_each_exact_answer_by_one_at_most(mixed, odd):
    table, _, questions = mixed
    table = table[:100].astype({"sex": object})
    row = table[:1].assign(**dict.fromkeys(["sex", "end", "pay"], pd.Series([odd], dtype=object)))
    rows = RealRows(table), RealRows(pd.concat([row, table], ignore_index=True))
    moves = []
    for question in questions:
        before, after = (pd.Series(question.exact(r), dtype=float) for r in rows)
        change = after.sub(before, fill_value=0).abs()
        moves.append(change.max() if question.step == "choice of pairs" else change.sum())
    assert max(moves) == 1


def test_a_cell_that_python_cannot_hold_raises_nothing():
    late = {
        "day": pa.array([0, 3_000_000], pa.date32()),
        "moment": pa.array([0, 253_402_300_799], pa.timestamp("s", "Europe/Berlin")),
    }
    rows = RealRows(public_frame(pa.table(late)))
    for name in late:
        assert rows.counts([View(name, 1, lambda cell: cell.year - 1970)]).tolist() == [1]


def test_the_noise_is_as_stated_and_is_never_repeated():
    curator = Curator(pd.DataFrame({"x": [0]}), 1, 1e-6)
    first, second = (curator.count("x", [View("x", 2000, lambda _: -1)], 0.4) for _ in "12")
    squares = (first**2).sum() / curator.account[0]["noise"] ** 2
    assert chi2.ppf(1e-10, 2000) < squares < chi2.isf(1e-10, 2000)
    assert not np.array_equal(first, second)


def test_the_account_adds_up_to_epsilon(planted):
    """By the exact formula for Gaussian noise (Balle and Wang, 2018), apart from OpenDP's bound."""
    questions, model, *_ = planted
    account = model.privacy_
    assert account["step"].tolist() == [question.step for question in questions]
    picks = [len(q.answer) if q.step == "choice of pairs" else 1 for q in questions]
    assert account["rho"].tolist() == pytest.approx((picks / (2 * account["noise"] ** 2)).tolist())
    mu = math.sqrt(2 * account["rho"].sum())
    assert 1e-8 < norm.cdf(mu / 2 - 1 / mu) - math.e * norm.cdf(-mu / 2 - 1 / mu) < 0.5e-6
    assert account["share"].sum() == pytest.approx(1)
    assert 0.999 < account["total_epsilon"].iloc[-1] <= 1


def test_a_seed_does_not_repeat_the_noise(planted):
    with overheard() as again:
        release(neighbouring_tables(4000)[1], **ROLES, epsilon=1, random_state=0)
    assert [q.answer for q in again] != [q.answer for q in planted[0]]


def test_the_refusal_of_a_small_table_follows_from_its_noisy_count():
    large = make_biased_table(3000, random_state=0)
    with overheard() as questions, pytest.raises(ValueError, match="too few rows") as small:
        fit(large[:0], epsilon=0.5)
    with replaying(questions), pytest.raises(ValueError) as replayed:
        fit(large, epsilon=0.5)
    assert str(replayed.value) == str(small.value) and "counts as a fit" in str(small.value)


def gap(model):
    return np.ptp(model.sample(40_000).groupby("sex")["hired"].mean()[["Female", "Male"]])


def test_the_bias_is_kept_at_weight_0_and_removed_at_1(model):
    real = np.ptp(neighbouring_tables(4000)[1].groupby("sex")["hired"].mean())
    assert gap(model.retune(fairness_weight=0)) == pytest.approx(real, abs=0.1)
    assert gap(model) < 0.035 < real - 0.1


@pytest.mark.parametrize(
    "aim",
    [
        {"blind": True},
        {"penalty": "equal_opportunity"},
        {"penalty": "equalized_odds", "blind": True},
    ],
)
def test_other_aims_spend_nothing_and_are_saved(model, aim, tmp_path):
    with overheard() as questions:
        tuned = model.retune(**aim)
        tuned.save(tmp_path / "model.zip")
        loaded = FairVAE.load(tmp_path / "model.zip")
        assert loaded.sample(500).equals(tuned.sample(500))
    assert not questions and loaded.privacy_.equals(model.privacy_)
    assert (loaded.epsilon, loaded.n_rows_) == (1, model.n_rows_)
    assert tuned.fairness_.query("aimed_at")["subject"].str.startswith("model").all()


def test_a_domain_is_kept_to_and_is_not_paid_for():
    table = neighbouring_tables(3000)[1]
    domain = {"sex": ["Female", "Male"], "hired": ["0", "1"], "club": ["chess", "choir"]}
    made = release(table, **ROLES, epsilon=1, domain=domain | {"test_score": (40, 70)})
    paid = pd.DataFrame(made.privacy["account"]).query("step == 'common values'")
    assert paid["columns"].tolist() == ["test_score"]  # for its spikes
    assert made.table["test_score"].dropna().between(40, 70).all()
    assert set(made.table["club"].dropna()) == {"chess", "choir"}
    assert made.table["hired"].dtype == table["hired"].dtype


def test_a_domain_that_misses_the_rows_is_pointed_out():
    table = neighbouring_tables(3000)[0]
    domain = {"sex": ["Female", "Male", "X"], "club": ["Bowls", "Choir"], "test_score": (200, 300)}
    notes = " ".join(map(str, release(table, **ROLES, epsilon=5, domain=domain).notes))
    assert "declared range in 'test_score'" in notes and "replaced in 'club'" in notes
    assert " X" in notes  # as a small group, or as a lost one


def test_a_table_of_text_is_read_cell_by_cell():
    table = neighbouring_tables(3000)[0].astype(str)
    table.loc[table.index % 3 > 0, "test_score"] = ""
    made = release(table, **ROLES, epsilon=20, pos_label=1).table
    assert (made["test_score"] == "").mean() == pytest.approx(2 / 3, abs=0.06)
    scores = (pd.to_numeric(t["test_score"], errors="coerce").median() for t in (made, table))
    assert next(scores) == pytest.approx(next(scores), abs=5)


def test_an_epsilon_that_was_not_fitted_with_is_not_trusted():
    table = make_biased_table(100, random_state=0)
    model = fit(table, epsilon=None)
    assert model.privacy_ is None
    with pytest.raises(ValueError, match="too few rows"):
        model.set_params(epsilon=0.01).fit(table)
    for use in (lambda: model.sample(5), model.retune):
        with pytest.raises(NotFittedError, match="not fitted with its present epsilon"):
            use()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epsilon": 0}, "from 0.001 to 1000"),
        ({"epsilon": "1"}, "must be a number"),
        ({"delta": 0}, "from 1e-12 to 0.01"),
        ({"epsilon": None, "delta": 1e-5}, "delta protects nothing"),
        ({"epsilon": None, "domain": {}}, "domain protects nothing"),
        ({"domain": [1]}, "must be a dict"),
        ({"domain": {"wage": (0, 1)}}, "not a column"),
        ({"domain": {"sex": "Male"}}, "or a list of labels"),
        ({"domain": {"test_score": (9, 1)}}, "rising range"),
        ({"domain": {"hired": ["yes"]}}, "not a list of labels"),
        ({"domain": {"test_score": (0, 100)}, "sensitive": "test_score"}, "Cut it into bands"),
        ({"column_types": {"club": "word"}}, "column_types"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_spent(settings, message):
    with overheard() as questions, pytest.raises((ValueError, TypeError), match=message):
        fit(make_biased_table(50, random_state=0), **settings)
    assert not questions


def test_weights_and_a_new_budget_are_refused(model):
    with pytest.raises(ValueError, match="sample_weight cannot be used with epsilon"):
        FairVAE(**ROLES, epsilon=1).fit(make_biased_table(50), sample_weight="experience")
    with pytest.raises(TypeError, match="fit again"):
        model.retune(epsilon=0.1)
