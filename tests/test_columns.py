"""Each kind of column, through `FairVAE`. The tables are wide, so that a few fits cover them."""

import datetime as dt
import warnings
from decimal import Decimal
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairsynth_edu import FairVAE
from fairsynth_edu._encoding.encoding import encode_column
from fairsynth_edu._table.kinds import type_column

ROWS, DRAWN = 3000, 30_000


def fitted(columns, n=ROWS, drawn=DRAWN, **settings):
    rng = np.random.default_rng(0)
    base = {"sex": rng.choice(["F", "M"], n), "hired": rng.integers(0, 2, n)}
    real = pd.DataFrame(base | columns)
    before = real.copy()
    settings = {"target": "hired", "sensitive": "sex", "max_epochs": 3} | settings
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = FairVAE(random_state=0, **settings).fit(real)
    pd.testing.assert_frame_equal(real, before)
    return SimpleNamespace(
        real=real,
        model=model,
        new=model.sample(drawn),
        about=model.columns_.set_index("column"),
        notes=" ".join(str(warning.message) for warning in caught),
    )


def some_days(rng, n=ROWS):
    return pd.Series(pd.Timestamp("2012-01-01") + pd.to_timedelta(rng.integers(0, 3600, n), "D"))


@pytest.fixture(scope="module")
def amounts():
    rng = np.random.default_rng(1)
    income = rng.lognormal(10, 0.6, ROWS).round(2)
    chance = rng.random((5, ROWS))
    return fitted(
        {
            "hired": (chance[0] < 0.02).astype(int),
            "plan": rng.choice(["basic", "plus", "gold"], ROWS, p=[0.9, 0.09, 0.01]),
            "occp": rng.choice(rng.choice(9999, 250, replace=False), ROWS),
            "answer": rng.choice([1, 2, 3, 8, 99], ROWS),
            "gain": np.where(chance[1] < 0.9, 0, rng.lognormal(8, 1, ROWS).round()).astype(int),
            "refund": np.where(chance[2] < 0.9, 0, rng.choice(rng.choice(9999, 20), ROWS)),
            "pdays": np.where(chance[3] < 0.8, -1, rng.integers(100, 800, ROWS)),
            "income": income,
            "spent": (income * rng.normal(0.7, 0.03, ROWS)).round(2),
            "offer": rng.integers(40, 400, ROWS) * 500,
            "price": rng.integers(1, 900, ROWS) + 0.99,
            "tax": np.where(chance[4] < 0.15, "Exempt", rng.integers(1, 9000, ROWS).astype(str)),
        },
        max_epochs=30,
    )


def test_rare_categories_and_a_rare_outcome_keep_their_shares(amounts):
    for name, value in [("plan", "gold"), ("hired", 1)]:
        share = (amounts.real[name] == value).mean()
        assert (amounts.new[name] == value).mean() == pytest.approx(share, rel=0.2)


@pytest.mark.parametrize("name", ["occp", "answer", "refund"])
def test_only_codes_that_exist_come_out(amounts, name):
    assert amounts.new[name].isin(amounts.real[name]).all()
    assert amounts.new[name].nunique() > 0.95 * amounts.real[name].nunique()


def test_an_amount_with_few_values_is_still_called_a_number(amounts):
    assert amounts.about["kind"][["refund", "occp"]].tolist() == ["number", "category"]


@pytest.mark.parametrize(("name", "spike"), [("gain", 0), ("pdays", -1)])
def test_the_spike_and_the_tail_are_kept(amounts, name, spike):
    real, new = amounts.real[name], amounts.new[name]
    assert (new == spike).mean() == pytest.approx((real == spike).mean(), abs=0.01)
    levels = [0.1, 0.5, 0.9]
    expected = real[real != spike].quantile(levels).tolist()
    assert new[new != spike].quantile(levels).tolist() == pytest.approx(expected, rel=0.15)
    assert not new.between(spike, real[real != spike].min(), inclusive="neither").any()


def test_numbers_keep_their_range_and_precision(amounts):
    real, new = amounts.real, amounts.new
    for name in real.select_dtypes("number"):
        assert new[name].between(real[name].min(), real[name].max()).all(), name
    assert new["income"].equals(new["income"].round(2))
    assert (new["offer"] % 500 == 0).all()
    assert ((new["price"] * 100).round() % 100 == 99).all()


def test_correlated_amounts_stay_correlated(amounts):
    real, new = (t["income"].corr(t["spent"], "spearman") for t in (amounts.real, amounts.new))
    assert new == pytest.approx(real, abs=0.02)


def test_words_among_numbers_keep_their_share(amounts):
    real, new = amounts.real["tax"], amounts.new["tax"]
    assert amounts.about["kind"]["tax"] == "number"
    assert (new == "Exempt").mean() == pytest.approx((real == "Exempt").mean(), abs=0.015)
    assert new[new != "Exempt"].astype(int).mean() == pytest.approx(4500, rel=0.05)


@pytest.fixture(scope="module")
def blanks():
    rng = np.random.default_rng(2)
    works = rng.random(ROWS) < 0.7
    return fitted(
        {
            "sex": rng.choice(np.array(["F", "M", None]), ROWS, p=[0.45, 0.45, 0.1]),
            "hired": pd.Series(rng.integers(0, 2, ROWS)).where(works | (rng.random(ROWS) < 0.5)),
            "employer": pd.Series(rng.choice(["state", "firm"], ROWS)).where(works),
            "pay": pd.Series(rng.integers(900, 9000, ROWS)).where(works),
            "test": rng.choice(np.array(["None", "NA", "?", "high", None]), ROWS),
        },
        max_epochs=30,
    )


def test_blanks_keep_their_rate_and_pattern(blanks):
    real, new = blanks.real.isna(), blanks.new.isna()
    assert new.mean().tolist() == pytest.approx(real.mean().tolist(), abs=0.015)
    assert (new["employer"] == new["pay"]).mean() > 0.995
    assert new["hired"][~new["pay"]].mean() < 0.03


def test_none_and_na_stay_levels(blanks):
    shares = blanks.new["test"].value_counts(normalize=True, dropna=False)
    assert set(shares.index.dropna()) == {"None", "NA", "?", "high"}
    assert shares.tolist() == pytest.approx([0.2] * 5, abs=0.03)


@pytest.fixture(scope="module")
def secrets():
    rng = np.random.default_rng(3)
    titles = rng.choice(["clerk", "nurse", "driver"], ROWS).astype(object)
    titles[:10] = ["Zoo Director", *["Harbour Pilot"] * 4, *["Judge"] * 5]
    salary = (rng.lognormal(10.8, 0.3, ROWS) / 100).round() * 100
    salary[:6] = [987_654.32, 51_234, *[777_700] * 4]
    return fitted(
        {
            "sex": rng.choice(["Female", "female ", "FEMALE", "Male"], ROWS),
            "title": titles,
            "post": pd.Categorical(titles),
            "salary": salary,
            "row": np.arange(ROWS, dtype="int32"),
            "account": rng.integers(10**9, 10**10, ROWS),
            "patient_id": rng.choice(rng.integers(10**5, 10**6, 200), ROWS),
            "who": [f"Person {i}" for i in range(ROWS)],
            "who_cat": pd.Categorical([f"Person {i}" for i in range(ROWS)]),
            "first_name": rng.choice([f"Person {i}" for i in range(50)], ROWS),
            "contact": rng.choice([f"person{i}@example.org" for i in range(200)], ROWS),
            "remark": [f"Person {i} rang back" if i % 3 else None for i in range(ROWS)],
        }
    )


IDENTIFIERS = ["row", "account", "patient_id", "who", "who_cat", "first_name", "contact", "remark"]


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_no_real_identifier_comes_out_and_the_user_is_told(secrets, name):
    real, new = secrets.real[name], secrets.new[name]
    assert not new.dropna().isin(real.dropna().tolist()).any()
    assert new.isna().mean() == pytest.approx(real.isna().mean(), abs=0.02)
    assert secrets.about["kind"][name] == "identifier" and repr(name) in secrets.notes
    assert new.dtype == real.dtype or "comes back as" in secrets.about["reason"][name]


def test_rare_values_do_not_come_out(secrets):
    new = secrets.new
    for name in ("title", "post"):
        assert not new[name].isin(["Zoo Director", "Harbour Pilot"]).any()
        assert (new[name] == "Judge").any()
        assert secrets.about["rare_rows"][name] == 5
    assert "Zoo Director" not in new["post"].cat.categories
    assert not new["salary"].isin([987_654.32, 51_234]).any()
    assert (new["salary"] == 777_700).mean() < 0.1 * 4 / ROWS
    assert (new["salary"] % 100 == 0).all()  # one person's cents are not everybody's


def test_a_saved_model_holds_no_rare_value(secrets, tmp_path):
    secrets.model.save(tmp_path / "model")
    archive = ZipFile(tmp_path / "model")
    arrays = [np.load(archive.open(name)) for name in archive.namelist() if name != "model.json"]
    assert not any(np.isin(array, [987_654.32, 51_234, 777_700]).any() for array in arrays)
    text = archive.read("model.json").decode()
    assert "Judge" in text
    for secret in ["Zoo", "Harbour", "Person", "example.org", "987654", "51234", "777700"]:
        assert secret not in text


@pytest.mark.parametrize("n", [295, 297, 300])
def test_one_odd_amount_does_not_make_a_rare_neighbour_common(n):
    salaries = pd.Series([*range(30_000, 30_000 + 100 * n, 100), *[777_700] * 4, 987_654.32])
    column, codes, _ = encode_column(salaries, type_column(salaries), least=5)
    new = column.curve.inside(codes, 1.0)
    assert 777_700 not in column.curve.values and (new % 100 == 0).all()


@pytest.mark.parametrize(("least", "kept"), [(1, {"a", "b", "c"}), (10, {"a"})])
def test_the_threshold_is_a_setting(least, kept):
    run = fitted({"x": ["a"] * 293 + ["b"] * 6 + ["c"]}, n=300, min_value_count=least)
    assert set(run.new["x"]) == kept


DATE_TEXTS = {
    "%Y-%m-%d": r"\d{4}-\d\d-\d\d",
    "%d/%m/%Y": r"\d\d/\d\d/\d{4}",
    "%d %B %Y": r"\d\d [A-Z][a-z]+ \d{4}",
    "%Y%m%d": r"\d{8}",
    "%Y-%m-%dT%H:%M:%S+01:00": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+01:00",
    "%H:%M": r"\d\d:\d\d",
}


@pytest.fixture(scope="module")
def dates():
    rng = np.random.default_rng(4)
    start = some_days(rng)
    end = start + pd.to_timedelta(rng.poisson(5, ROWS), "D")
    seconds = pd.to_timedelta(rng.integers(0, 86_400, ROWS), "s")
    texts = {form: (some_days(rng) + seconds).dt.strftime(form) for form in DATE_TEXTS}
    return fitted(
        texts
        | {
            "end": end.mask(rng.random(ROWS) < 0.1),
            "start": start,
            "paid": (end + pd.to_timedelta(rng.integers(0, 900, ROWS), "D")).dt.date,
            "unpadded": some_days(rng).map(lambda day: f"{day.month}/{day.day}/{day:%y}"),
            "digits": some_days(rng).dt.strftime("%Y%m%d").astype(int),
            "until": some_days(rng).dt.date.mask(rng.random(ROWS) < 0.3, dt.date(9999, 12, 31)),
            "weekday": some_days(rng) + pd.offsets.BDay(0),
            "monday": some_days(rng).dt.to_period("W").dt.start_time,
        },
        drawn=10_000,
    )


@pytest.mark.parametrize("form", DATE_TEXTS)
def test_dates_as_text_come_back_in_the_same_form(dates, form):
    assert dates.about["kind"][form] == "date"
    assert dates.new[form].str.fullmatch(DATE_TEXTS[form]).all()
    real, new = (pd.to_datetime(table[form], format=form) for table in (dates.real, dates.new))
    assert new.between(real.min(), real.max()).all() and new.nunique() > 1000


def test_dates_keep_their_habits(dates):
    new = dates.new
    assert new["unpadded"].str.fullmatch(r"[1-9]\d?/[1-9]\d?/\d\d").all()
    assert pd.to_datetime(new["digits"].astype(str), format="%Y%m%d").notna().all()
    assert (new["weekday"].dt.day_of_week < 5).all() and (new["monday"].dt.day_of_week == 0).all()
    years = new["until"].map(lambda day: day.year)
    assert set(years) == {*range(2012, 2022), 9999}


def test_an_end_follows_its_start_by_a_plausible_gap(dates):
    real, new = dates.real, dates.new
    nights = (new["end"] - new["start"]).dt.days.dropna()
    assert nights.min() >= 0 and nights.mean() == pytest.approx(5, abs=1)
    paid = pd.to_datetime(new["paid"])
    assert not (paid < new["end"]).any() and not (paid < new["start"]).any()
    assert new["end"].dropna().between(real["end"].min(), real["end"].max()).all()
    assert new["end"].isna().mean() == pytest.approx(0.1, abs=0.02)


def test_dates_that_can_be_read_two_ways_are_refused():
    with pytest.raises(ValueError, match=r"'when'.*day or the month first.*dayfirst"):
        fitted({"when": ["01/02/2020", "03/04/2021"] * 50}, n=100)


@pytest.fixture(scope="module")
def dtypes():
    rng, n = np.random.default_rng(5), 400
    whole, words, days = rng.integers(0, 120, n), rng.choice(["a", "b"], n), some_days(rng, n)
    holed = {
        "Int16": pd.Series(whole, dtype="Int16"),
        "Float32": pd.Series(rng.normal(size=n).round(2), dtype="Float32"),
        "boolean": pd.Series(whole > 50, dtype="boolean"),
        "string": pd.Series(words, dtype="string"),
        "object": pd.Series(words, dtype=object),
        "category": pd.Series(pd.Categorical(words, ["b", "unused", "a"], ordered=True)),
        "arrow int": pd.Series(whole, dtype="int32[pyarrow]"),
        "arrow text": pd.Series(words, dtype=pd.ArrowDtype(pa.string())),
        "arrow date": pd.Series(some_days(rng, n).dt.date, dtype="date32[pyarrow]"),
        "zoned": some_days(rng, n).dt.tz_localize("Europe/Berlin"),
        "period": some_days(rng, n).dt.to_period("D"),
        "duration": days - days.min(),
        "long": pd.Series(2**60 + rng.integers(0, 900, n), dtype="Int64"),
    }
    return fitted(
        {name: cells.mask(rng.random(n) < 0.2) for name, cells in holed.items()}
        | {
            0: whole > 60,
            7: whole.astype("uint8"),
            "interval": pd.cut(whole, 3),
            "dictionary": pd.arrays.ArrowExtensionArray(pa.array(words).dictionary_encode()),
            "decimal": [Decimal(int(cents)).scaleb(-2) for cents in rng.integers(0, 10**6, n)],
            "money": [f"{'-' * (x % 2)}${x:,.2f}" for x in rng.integers(1, 90_000, n)],
            "euros": [f"{x:.2f} €".replace(".", ",") for x in rng.random(n) * 900],
            "sentinel": np.where(whole < 30, 2**63 - 1, rng.integers(0, 900, n)),
            "long codes": rng.choice([2**62 + 1, 2**62 + 2, 5], n),
            "constant": ["same"] * n,
            "empty": np.full(n, np.nan),
            "sparse": [1.5, 2.5] + [np.nan] * (n - 2),
        },
        n=n,
        drawn=2000,
    )


def test_dtypes_and_names_come_back(dtypes, tmp_path):
    assert dtypes.new.dtypes.to_dict() == dtypes.real.dtypes.to_dict()
    assert dtypes.new.columns.tolist() == dtypes.real.columns.tolist()
    dtypes.model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(FairVAE.load(tmp_path / "model").sample(2000), dtypes.new)


def test_written_amounts_and_short_floats_keep_their_form(dtypes):
    new = dtypes.new
    assert new["money"].str.fullmatch(r"-?\$\d{1,3}(,\d{3})?\.00").all()
    assert new["euros"].str.fullmatch(r"\d+,\d\d €").all()
    assert {value.as_tuple().exponent for value in new["decimal"]} == {-2}
    assert all(len(str(x).partition(".")[2]) <= 2 for x in new["Float32"].dropna().to_numpy("f4"))


def test_integers_too_long_for_a_float_stay_exact(dtypes):
    real, new = dtypes.real, dtypes.new
    offsets = new["long"].dropna() - 2**60
    assert offsets.between(0, 899).all() and offsets.nunique() > 300
    assert set(new["long codes"]) == set(real["long codes"])
    assert set(new["sentinel"][new["sentinel"] >= 900]) == {2**63 - 1}
    assert new["sentinel"].min() >= 0


def test_constant_and_empty_columns_pass_through(dtypes):
    assert (dtypes.new["constant"] == "same").all() and dtypes.new["empty"].isna().all()
    assert dtypes.about["kind"][["constant", "empty"]].tolist() == ["constant", "constant"]
    assert dtypes.new["sparse"].isna().all() and "'sparse' comes out empty" in dtypes.notes


def test_column_types_overrides_the_kind():
    rng = np.random.default_rng(6)
    codes = rng.choice(rng.choice(9999, 30), 300)
    kinds = {"a": "number", "b": "identifier", "name": "category"}
    names = rng.choice([f"Team {i}" for i in range(15)], 300)
    run = fitted({"a": np.arange(300), "b": codes, "name": names}, n=300, column_types=kinds)
    assert run.about["kind"][list(kinds)].to_dict() == kinds
    assert run.new["a"].max() < 300 and not run.new["b"].isin(codes).any()
    assert set(run.new["name"]) == set(names)
    with pytest.raises(ValueError, match="'name' cannot be read as a date"):
        fitted({"name": names}, n=300, column_types={"name": "date"})


def test_duplicate_names_are_named():
    table = pd.DataFrame(np.zeros((50, 4)), columns=["sex", "hired", "age", "age"])
    with pytest.raises(ValueError, match="more than one column named age"):
        FairVAE(target="hired", sensitive="sex").fit(table)


def test_a_tiny_table_works_with_a_warning_and_is_not_memorised():
    rng = np.random.default_rng(7)
    columns = {f"q{j}": rng.choice(list("abc"), 40) for j in range(12)}
    columns["sex"] = ["F"] * 18 + ["M"] * 19 + ["X"] * 3
    run = fitted(columns, n=40, drawn=2000, max_epochs=100)
    assert "only 40 rows" in run.notes and "In 'sex', 3 rows" in run.notes
    assert len(run.new.merge(run.real)) < 0.01 * len(run.new)
