"""The private fit's guarantee starts at the file: one more row changes only its own cells."""

import os
import signal
from io import BytesIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from scipy.stats import lognorm, norm, uniform

from fairsynth_edu import read_table
from fairsynth_edu._cli.main import main
from fairsynth_edu._files.reading import read_upload
from fairsynth_edu._privacy.curator import Curator, RealRows, View
from fairsynth_edu._privacy.domain import Public
from fairsynth_edu._privacy.shapes import read_shapes
from fairsynth_edu._privacy.survey import Marginal, find_spans, survey

RNG = np.random.default_rng(0)
N = 3000
STAFF = pd.DataFrame(
    {
        "sex": ["Female", "female", "Male"] * (N // 3),
        "hours": RNG.integers(20, 45, N),
        "pay": RNG.integers(30_000, 90_000, N),
        "start": [f"01/{month:02}/2020" for month in RNG.integers(1, 13, N)],
        "hired": RNG.integers(0, 2, N),
    }
)
FEW = STAFF[:60]
NEIGHBOURS = {
    "a date the other way round": ["Male", 30, 50_000, "03/25/2020", 1],
    "a fraction": ["Male", 37.5, 50_000, "01/03/2020", 1],
    "a decimal comma": ["Male", "37,5", "$1.000", "01/03/2020", 1],
    "blanks and words": ["female", None, "N/A", "never", "x"],
    "a truth": ["Male", 30, 50_000, "01/03/2020", True],
    "a total": ["Total", None, int(FEW["pay"].sum()), None, None],
    "a note": ["Source: HR", None, None, None, None],
    "the header again": list(STAFF),
    "units": [None, "h", "USD", None, None],
}


def saved(table, suffix):
    file = BytesIO()
    (table.to_csv if suffix == "csv" else table.to_excel)(file, index=False)
    return file.getvalue()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("options", [{}, {"dayfirst": True, "decimal": ","}])
@pytest.mark.parametrize("row", NEIGHBOURS.values(), ids=NEIGHBOURS)
def test_one_more_row_changes_no_other(row, options, suffix):
    def read(table):
        return read_upload(f"a.{suffix}", saved(table, suffix), private=True, **options)

    without, one = read(FEW), pd.DataFrame([row], columns=list(FEW), dtype=object)
    for place in (0, len(FEW)):
        more = read(pd.concat([FEW[:place], one, FEW[place:]]))
        pd.testing.assert_frame_equal(more.drop(place).reset_index(drop=True), without)
        assert more.attrs == without.attrs


@pytest.mark.parametrize("suffix", ["parquet", "dta", "sav"])
def test_a_blank_or_a_fraction_changes_no_type(suffix, tmp_path):
    def read(codes, hours):
        path, table = tmp_path / f"a.{suffix}", pd.DataFrame({"code": codes, "hours": hours})
        if suffix == "parquet":
            pq.write_table(pa.table({"code": codes, "hours": hours}), path)
        elif suffix == "dta":
            table.to_stata(path, write_index=False, value_labels={"code": {9: "Refused"}})
        else:
            pyreadstat.write_sav(table, str(path), variable_value_labels={"code": {9: "Refused"}})
        return read_table(path, private=True)

    without = read([1, 2], [30.0, 40.0])
    for code in (None, 9):
        pd.testing.assert_frame_equal(read([1, 2, code], [30.0, 40.0, 37.5])[:2], without)


def test_the_command_gives_typed_columns_whatever_one_row_holds(tmp_path):
    source, out = tmp_path / "a.csv", tmp_path / "out.parquet"
    source.write_text(STAFF.to_csv(index=False) + "FEMALE,37.5,tbc,03/25/2020,1\n")
    flags = "--target hired --sensitive sex --epsilon 3 --day-first --max-epochs 1 --quiet"
    assert main(["synthesize", str(source), "--out", str(out), *flags.split()]) == 0
    copy = pd.read_parquet(out)
    assert [dtype.kind for dtype in copy.dtypes[1:]] == [*"iiMi"]
    assert copy["sex"].nunique() == 2 and (copy["start"].dt.day == 1).mean() > 0.5
    assert (copy["start"].dt.month == 1).mean() < 0.2
    assert copy["pay"].mean() == pytest.approx(STAFF["pay"].mean(), rel=0.1)


@pytest.mark.parametrize("dtype", [object, "string[python]"])
def test_text_that_agrees_up_to_a_nul_is_not_merged(dtype):
    rows = RealRows(pd.DataFrame({"unit": ["ward\0Jane", "ward", "ward"]}, dtype=dtype))
    assert sorted(rows.tally("unit", lambda cell: cell).values()) == [1, 2]


class SeededCurator:
    """Counts with noise of 40 rows. In the first answer, it makes one empty stretch stand clear."""

    def __init__(self, table, seed):
        self.rows, self.rng, self.first = RealRows(table), np.random.default_rng(seed), True

    def noise(self, share):
        return 40

    def count(self, step, views, share):
        exact = self.rows.counts(views)
        noisy = exact + self.rng.normal(0, 40, len(exact)).round()
        if self.first:
            noisy[self.rng.choice(np.flatnonzero(exact[:-1] == 0))] = 200
        self.first = False
        return noisy


@pytest.mark.parametrize(
    "shape",
    [lognorm(0.45, scale=40_000), norm(12_000, 700), norm(0, 3000), uniform(1990, 30)],
    ids=["salaries", "narrow", "signed", "years"],
)
def test_no_tail_is_invented(shape):
    amounts = shape.ppf(np.linspace(0.005, 0.995, 100)).round().astype(int)
    table = pd.DataFrame({"x": amounts.repeat(40)})
    scale = read_shapes([(1, 1)], "x")
    marginal = Marginal(Public("x", table["x"].dtype, None, None, None, (), ""), [], scale)
    means = []
    for seed in range(50):
        spans, rows = find_spans(SeededCurator(table, seed), marginal, scale, len(table), 0.1)
        means.append(np.average(spans.mean(axis=1), weights=rows))
    wrong = np.abs(np.array(means) - amounts.mean()) > amounts.std() / 3
    assert wrong.sum() <= 1  # noise confirms a false stretch one time in 160


def test_an_interrupt_waits_for_the_question_in_hand():
    def interrupt(cell):
        os.kill(os.getpid(), signal.SIGINT)
        return 0

    curator = Curator(pd.DataFrame({"x": [1]}), 1.0, 1e-6)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            curator.count("x", [View("x", 1, interrupt)], 0.5)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert len(curator.account) == 1


def test_no_answer_stays_blank_beside_declared_answers():
    table = pd.DataFrame({"hired": ["Yes", "no", "N/A"] * 1000}, dtype=object)
    public = Public("hired", table["hired"].dtype, None, ["Yes", "No"], None, (), "target")
    marginal = survey(Curator(table, 1.0, 1e-6), public, 3000, 0.9)
    assert marginal.values == ["Yes", "No", None]
    assert marginal.counts == pytest.approx([1000, 1000, 1000, 0], abs=100)
