"""Tables of mixed columns, made up by Hypothesis: schema, ranges, rare values, save and load."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fairsynth_edu import FairVAE
from fairsynth_edu._encoding.encoding import encode_column
from fairsynth_edu._model.records import pack, unpack
from fairsynth_edu._table.kinds import type_column

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

DAYS = st.dates(pd.Timestamp("1900-01-01").date(), pd.Timestamp("2100-01-01").date())
TIMES = st.datetimes(pd.Timestamp("1980-01-01"), pd.Timestamp("2035-01-01"))
CENTS = st.integers(-(10**7), 10**7).map(lambda cents: cents / 100)
LABELS = st.text("abcXYZ é=<", min_size=1, max_size=5) | st.sampled_from(["None", "NA", "?"])
# The values, their dtype, and whether it can hold a blank.
ON_A_SCALE = [
    (st.integers(-128, 127), "int8", False),
    (st.integers(0, 10_000), "int64", False),
    (st.integers(-(2**63), 2**63 - 1), "Int64", True),
    (st.integers(0, 2**64 - 1), "uint64", False),
    (st.integers(0, 500), "int32[pyarrow]", True),
    (CENTS, "float64", True),
    (CENTS, "Float32", True),
    (st.floats(-1e300, 1e300), "float64", True),
    (DAYS, "datetime64[s]", True),
    (DAYS, "object", True),
    (TIMES, "datetime64[ns]", True),
    (DAYS.map(str), "string", True),
]
LABELLED = [
    (st.booleans(), "bool", False),
    (st.booleans(), "boolean", True),
    (LABELS, "object", True),
    (LABELS, "string[pyarrow]", True),
    (LABELS, "category", True),
]


@st.composite
def columns(draw, n, sorts=ON_A_SCALE + LABELLED):
    """A few values that repeat, unevenly, or many that hardly do; one is always common."""
    values, dtype, may_be_blank = draw(st.sampled_from(sorts))
    size = draw(st.sampled_from([1, 3, 12, 40]))
    pool = draw(st.lists(values, min_size=size, max_size=size))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    picks = rng.choice(size, n, p=rng.dirichlet(np.full(size, draw(st.sampled_from([0.2, 5])))))
    blank = rng.random(n) < (draw(st.sampled_from([0, 0.1, 0.9])) if may_be_blank else 0)
    cells = [None if gone else pool[i] for i, gone in zip(picks, blank, strict=True)]
    cells[:5] = [pool[0]] * 5
    return pd.Series(cells, dtype=object).astype(dtype).rename("x")


def assert_like(new, real, kind, reason):
    assert new.hasnans <= real.hasnans
    if kind == "identifier":
        assert not set(new.dropna()) & set(real.dropna())
        return
    assert new.dtype.name == real.dtype.name
    known, drawn = real.dropna().tolist(), new.dropna().tolist()
    if kind in ("number", "date") or "made-up" in reason:
        assert all(min(known) <= value <= max(known) for value in set(drawn))
    else:
        common = {value for value in set(known) if known.count(value) >= 5}
        assert all(value in common or value.startswith("(rare ") for value in set(drawn))


@settings(SEEDED, max_examples=300)
@given(st.sampled_from([20, 60, 300]).flatmap(columns))
def test_any_column_comes_back_like_itself(real):
    column, codes, _ = encode_column(real, type_column(real), least=5)
    assert column.counts.tolist() == np.bincount(codes).tolist() and column.counts.min() > 0

    def decoded(column, within):
        rng = SimpleNamespace(random=lambda n: within[:n])
        return column.decode(codes, column.numbers(codes, rng), rng)

    fractions = np.random.default_rng(0).random(len(codes))
    for within in (0 * fractions, fractions, 0 * fractions + 1):
        new = decoded(column, within)
        assert_like(new, real, column.kind, column.reason)
        rare_blanks = real.isna().sum() < 5
        assert new.isna().equals(real.isna()) or (rare_blanks and new.notna().all())
    arrays = {}
    loaded = unpack(json.loads(json.dumps(pack(column, arrays))), arrays)
    pd.testing.assert_series_equal(decoded(loaded, within), new, check_exact=True)


@st.composite
def tables(draw):
    n = draw(st.sampled_from([24, 90, 250]))
    names = draw(st.lists(st.integers(0, 9) | LABELS, min_size=4, max_size=7, unique=True))
    table = {name: draw(columns(n)) for name in names}
    groups = draw(st.sampled_from([["F", "M"], [0, 1, 2], [True, False], ["a", "b", None]]))
    outcomes = draw(st.sampled_from([[0, 1], ["no", "yes", "maybe", None], np.arange(24) * 1.5]))
    table["group"] = pd.Series((groups * n)[:n])
    table["outcome"] = pd.Series([outcomes[i * len(outcomes) // n] for i in range(n)])
    order = draw(st.permutations(list(table)))
    return pd.DataFrame({name: table[name] for name in order}).set_axis(np.arange(n)[::-1] // 2)


@settings(SEEDED, max_examples=10, phases=[Phase.generate])
@given(real=tables())
def test_any_table_keeps_its_schema_and_survives_saving(real, tmp_path_factory):
    model = FairVAE(target="outcome", sensitive="group", max_epochs=1, random_state=0).fit(real)
    new = model.sample(500)
    assert new.columns.tolist() == real.columns.tolist() == model.columns_["column"].tolist()
    for name, kind, reason in model.columns_[["column", "kind", "reason"]].to_numpy():
        assert_like(new[name], real[name], kind, reason)
    path = tmp_path_factory.mktemp("saved") / "model"
    model.save(path)
    loaded = FairVAE.load(path)
    pd.testing.assert_frame_equal(loaded.sample(500), new, check_exact=True)
    pd.testing.assert_frame_equal(loaded.columns_, model.columns_)
