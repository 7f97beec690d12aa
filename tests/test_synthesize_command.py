"""`fairsynth-edu synthesize`, its file flags, and the writer behind it."""

import os
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from fairsynth_edu import FairVAE, make_biased_table, read_table
from fairsynth_edu._cli.flags import read_file
from fairsynth_edu._cli.main import main, parse
from fairsynth_edu._files.writing import write_table

TABLE = make_biased_table(600, bias=0.3, random_state=0)


@pytest.fixture
def synthesize(tmp_path, monkeypatch, capsys):
    """Run the command in a folder that holds real.csv; give its status and its messages."""
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("real.csv", index=False)

    def run(flags="", file="real.csv", out="fair.csv", roles="--target hired --sensitive sex"):
        words = f"synthesize {file} {roles} --out {out} --seed 0 --max-epochs 2 {flags}"
        status = main(words.split())
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def no_fit(monkeypatch):
    monkeypatch.setattr(FairVAE, "fit", lambda *_: pytest.fail("It should have stopped earlier."))


def test_it_streams_the_rows_of_the_library(synthesize, monkeypatch):
    monkeypatch.setattr("fairsynth_edu._model.sampling.CELLS_AT_ONCE", 1)
    status, said = synthesize("--rows 10,000")
    assert status == 0 and "10.0k/10.0k" in said and "Wrote 10,000 rows to fair.csv" in said
    fair = pd.read_csv("fair.csv")
    model = FairVAE(target="hired", sensitive="sex", max_epochs=2, random_state=0)
    pd.testing.assert_frame_equal(fair, model.fit(TABLE).sample(10_000))
    rates = fair.groupby("sex")["hired"].mean()
    assert rates.min() / rates.max() > 0.9


def test_another_spelling_of_the_file_gives_the_same_rows(synthesize, tmp_path):
    text = TABLE.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "other.csv").write_text(f"Applicants\n\n{text}", "utf-8-sig", newline="\r\n")
    assert synthesize("--quiet") == (0, "")
    assert synthesize("--quiet", file="other.csv", out="again.csv") == (0, "")
    fair, again = pd.read_csv("fair.csv"), pd.read_csv("again.csv")
    assert len(fair) == len(TABLE) and fair.equals(again.rename(columns=str.lower))


def test_the_flags_reach_the_model(synthesize):
    TABLE.assign(code=[f"c{i}" for i in range(600)]).to_csv("bare.csv", index=False, header=False)
    flags = "--no-header --bins 4=10 --fairness-weight 0 --column-type 2=identifier --rows 5000"
    status, said = synthesize(flags, file="bare.csv", roles="--target 6 --sensitive 0,4")
    assert status == 0 and "identifier: 2, 7" in said and "set --column-type" in said
    fair = pd.read_csv("fair.csv", header=None)
    rates = fair.groupby(0)[6].mean()
    assert len(fair) == 5000 and rates["Male"] - rates["Female"] > 0.2


@pytest.mark.parametrize(
    ("flags", "settings", "aim", "rule"),
    [
        ("--blind", {"blind": True}, "does not see", "demographic_parity"),
        (
            "--penalty equalized_odds --pos-label 1",
            {"penalty": "equalized_odds", "pos_label": 1},
            "equalized odds difference of an ideal model that sees",
            "equalized_odds",
        ),
    ],
)
def test_another_aim_is_reported_beside_the_tables_ratio(synthesize, flags, settings, aim, rule):
    status, said = synthesize(f"{flags} --rows 5000")
    model = FairVAE(target="hired", sensitive="sex", max_epochs=2, random_state=0, **settings)
    fair = pd.read_csv("fair.csv")
    pd.testing.assert_frame_equal(fair, model.fit(TABLE).sample(5000))
    own, aimed = (line for line in said.splitlines() if line.startswith("Expected"))
    rates = fair.groupby("sex")["hired"].mean()
    ratio = float(own.partition("of the table: ")[2][:4])
    assert ratio == pytest.approx(rates.min() / rates.max(), abs=0.02)
    assert status == 0 and own.endswith(model.fairness_["note"][0]) and "(the aim)" not in own
    assert aim in aimed and f"{model.fairness_.query('aimed_at')['after'].item():.2f}, " in aimed
    assert f"--criterion {rule} " in said


def test_a_private_run_gives_away_no_count_of_real_rows(synthesize, monkeypatch):
    models, fit = [], FairVAE.fit
    monkeypatch.setattr(FairVAE, "fit", lambda *a, **k: models.append(fit(*a, **k)))
    table = make_biased_table(2000, random_state=0)[["sex", "experience", "hired"]]
    table["hired"] = table["hired"].map({0: "<=no", 1: "yes"})
    table.to_csv("real.csv", index=False)
    domain = "--domain Sex=Female,Male experience=0..40 hired=<=no,yes"
    status, said = synthesize(f"--epsilon 2 --delta 1e-7 {domain}")
    [model] = models
    assert model.domain == {
        "sex": ["Female", "Male"],
        "experience": ("0", "40"),
        "hired": ["<=no", "yes"],
    }
    assert status == 0 and "Spent epsilon 2 and delta 1e-07" in said
    assert len(pd.read_csv("fair.csv")) == model.n_rows_

    # The noisy count can equal the true one by chance, so give the model another.
    model.n_rows_ = 1987
    monkeypatch.setattr(FairVAE, "fit", lambda self, *_, **__: vars(self).update(vars(model)))
    status, said = synthesize("--epsilon 2")
    assert len(pd.read_csv("fair.csv")) == 1987 and "2,000" not in said and "2000" not in said


@pytest.mark.usefixtures("no_fit")
@pytest.mark.parametrize(
    ("out", "flags", "words"),
    [
        ("real.csv", "", "is the input"),
        ("./link.csv", "", "is the input"),
        ("nowhere/fair.csv", "", "does not exist"),
        (".", "", "is a folder"),
        ("fair.json", "", "does not say which format"),
        ("fair.xlsx", "--rows 2000000", "holds 1,048,575 rows"),
        ("fair.csv", "--rows 0", "--rows"),
        ("fair.csv", "--target hire", "--target hire is not a column. Choose from: sex, race"),
        ("fair.csv", "--bins experience", "as in --bins age=25,60"),
        ("fair.csv", "--bins experience=3 experience=9", "names 'experience' twice"),
        ("fair.csv", "--bins experience=9,3", "rising cut points"),
    ],
)
def test_a_mistake_is_refused_before_the_fit(synthesize, out, flags, words):
    os.link("real.csv", "link.csv")
    status, said = synthesize(flags, out=out)
    assert status == 1 and words in said and "Traceback" not in said
    assert sorted(os.listdir()) == ["link.csv", "real.csv"]
    assert pd.read_csv("real.csv").equals(TABLE)


def test_the_errors_of_the_model_name_flags(synthesize):
    status, said = synthesize(roles="--target hired --sensitive test_score")
    assert status == 1 and "--bins test_score=" in said
    assert "--fairness-weight or --min-ratio" in synthesize("--fairness-weight 0 --min-ratio 1")[1]


@pytest.mark.parametrize(
    ("content", "named", "flags", "first"),
    [
        ("a,b\né,1\nx,2\n".encode("cp1252"), "--encoding cp1252", "--encoding cp1252", "é"),
        (b"a,b\n03/04/2020,1\n", "--day-first or --month-first", "--day-first", "2020-04-03"),
        (b"a;b\n1.250;1\n", "--decimal . or --decimal ,", "--decimal ,", "1250"),
        (b"a~b,c\n1~x,y\n2~z,z,z\n3~x,y\n", "--sep ';'", "--sep ~", "1"),
    ],
)
def test_the_flag_that_a_message_names_settles_it(tmp_path, content, named, flags, first):
    path, command = tmp_path / "a.csv", ["audit", "a.csv", "--sensitive", "a"]
    path.write_bytes(content)
    with pytest.raises(ValueError, match=named):
        read_file(path, parse(command))
    assert read_file(path, parse([*command, *flags.split()]))["a"].astype(str)[0] == first


def test_a_users_own_words_are_not_taken_for_arguments(synthesize):
    TABLE.rename(columns={"sex": "min_ratio", "race": "sep=';'"}).to_csv("odd.csv", index=False)
    said = synthesize(file="odd.csv", roles="--target max_epochs --sensitive club")[1]
    assert "--target max_epochs is not a column. Choose from: min_ratio, sep=';', " in said


MIXED = pd.DataFrame(
    {
        "text": ["=1+1", "@home", "-x", 'a,"b"\nc', "<=50K", "-"],
        "=name": ["007", "NA", "None", "é", None, "#1"],
        "whole": [1, 2, -3, 4, None, 6],
        "part": [0.1, 2, -3.25, 1e-9, None, 1 / 3],
        "long": [2**60 + i for i in range(6)],
        "day": pd.to_datetime(["2020-01-02"] * 5 + [None]),
        "yes": [True, False] * 3,
    }
)


@pytest.mark.filterwarnings("ignore:.*after an apostrophe")
@pytest.mark.parametrize(
    "suffix", ["csv", "TSV", "csv.gz", "tsv.bz2", "csv.xz", "csv.zip", "xlsx", "parquet"]
)
def test_what_is_written_in_batches_reads_back(tmp_path, suffix):
    write_table([MIXED[:2], MIXED[2:]], tmp_path / f"out.{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"out.{suffix}"), MIXED)
    assert os.listdir(tmp_path) == [f"out.{suffix}"]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table([MIXED], tmp_path / "out.xlsx")
    sheet = load_workbook(tmp_path / "out.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A2", "B1", "B2", "C2", "E2")] == [
        ("=1+1", "s"),
        ("=name", "s"),
        ("007", "s"),
        (1, "n"),
        (str(2**60), "s"),
    ]
    with pytest.warns(UserWarning, match="'text' has text that a spreadsheet would run"):
        write_table([MIXED], tmp_path / "out.csv")
    cells = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert cells["text"].tolist() == ["'=1+1", "'@home", "'-x", 'a,"b"\nc', "<=50K", "-"]
    assert cells.columns[1] == "'=name" and cells["whole"].tolist()[:3] == ["1", "2", "-3"]


def test_parquet_takes_batches_whose_objects_differ(tmp_path):
    first = pd.DataFrame({"a": [1, "x"], "b": [None, None], "c": [Decimal("1.50")] * 2, 3: [1, 2]})
    second = pd.DataFrame({"a": [2], "b": ["y"], "c": [Decimal("12345.25")], 3: [3]})
    write_table([first, second], tmp_path / "out.parquet")
    last = read_table(tmp_path / "out.parquet").iloc[-1]
    assert last.tolist() == ["2", "y", Decimal("12345.25"), 3]


@pytest.mark.parametrize("name", ["out.csv.gz", "out.xlsx", "out.parquet"])
def test_a_failed_run_leaves_the_old_file(tmp_path, name):
    def batches():
        yield pd.DataFrame({"a": np.arange(10)})
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(batches(), tmp_path / name)
    assert os.listdir(tmp_path) == [name] and (tmp_path / name).read_text() == "old"


def test_sample_weight_names_a_column_that_is_left_out(tmp_path):
    table = make_biased_table(300, random_state=0)
    table.assign(W=1 + 2 * (table["sex"] == "Female")).to_csv(tmp_path / "in.csv", index=False)
    words = ["synthesize", str(tmp_path / "in.csv"), "--target", "hired", "--sensitive", "sex"]
    more = ["--sample-weight", "w", "--max-epochs", "1", "--quiet"]
    assert main([*words, *more, "--out", str(tmp_path / "out.csv")]) == 0
    new = pd.read_csv(tmp_path / "out.csv")
    assert list(new) == list(table) and 0.7 < (new["sex"] == "Female").mean() < 0.8
