"""`fairsynth-edu audit` gives the library's figures, and its errors in the words of the shell."""

import json
from pathlib import Path

import pandas as pd
import pytest

import fairsynth_edu
from fairsynth_edu import audit, make_biased_table
from fairsynth_edu._audit.study.options import WITHOUT
from fairsynth_edu._cli.main import main

COLUMNS = ["sex", "experience", "test_score", "hired"]
REAL, OTHER, UNSEEN = (
    make_biased_table(300, random_state=seed).replace({"hired": {0: "no", 1: "yes"}})[COLUMNS]
    for seed in range(3)
)
HIRING = "--target hired --sensitive sex --pos-label yes"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"real": REAL, "other": OTHER, "unseen": UNSEEN}.items():
        table.to_csv(f"{name}.csv", index=False)


def record(words):
    assert main(["audit", *words.split(), "--json", "out.json"]) == 0
    return json.loads(Path("out.json").read_text(encoding="utf-8"))


def test_the_command_gives_the_librarys_report(capsys, monkeypatch):
    calls = []

    def watched(*tables, **options):
        calls.append((tables, options, audit(*tables, **options)))
        return calls[0][2]

    monkeypatch.setattr(fairsynth_edu, "audit", watched)
    saved = record(f"real.csv other.csv {HIRING} --holdout unseen.csv --html out.html")
    (((real, synthetic), options, report),) = calls
    read = [real, synthetic.pop("synthetic"), options.pop("holdout")]
    for table, written in zip(read, [REAL, OTHER, UNSEEN], strict=True):
        pd.testing.assert_frame_equal(table, written, check_dtype=False)
    roles = {"target": "hired", "sensitive": ["sex"], "pos_label": "yes"}
    assert not synthetic and options == roles | {"bins": {}, "column_types": {}}
    assert saved == report.to_dict()
    assert capsys.readouterr().out.startswith(repr(report))
    assert "Audit of hired by sex" in Path("out.html").read_text(encoding="utf-8")


def test_several_synthetic_files_go_by_their_names():
    for name, table in {"real": REAL, "other": OTHER, "unseen": UNSEEN}.items():
        table[["sex", "hired"]][:40].to_csv(f"{name}.csv", index=False)
    rows = record(f"real.csv other.csv unseen.csv {HIRING}")["method"]["rows"]
    assert list(rows) == ["original", "other.csv", "unseen.csv"]


def test_a_spreadsheets_file_with_bins_and_a_threshold():
    REAL.to_csv("sheet.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    flags = "--target Test-Score --threshold 60 --sensitive experience --bins experience=10"
    rates = [line["selection_rate"] for line in record(f"sheet.csv {flags}")["parity"]]
    expected = (REAL["test_score"] >= 60).groupby(REAL["experience"] > 10).mean()
    assert rates == pytest.approx(expected.tolist())


def test_decisions():
    saved = record(f"real.csv {HIRING} --score test_score --min-group-size 0.02 --html out.html")
    assert saved["method"]["settings"]["min_group_size"] == 6
    assert "true_positive_rate" in saved["parity"][0]
    assert "Local Law 144" in Path("out.html").read_text(encoding="utf-8")


def test_a_rule_a_pay_gap_and_metrics_are_the_librarys():
    table = REAL.assign(who=REAL.index // 2)
    table.to_csv("people.csv", index=False)
    shared = "--sensitive sex --person Who --reference Sex=Female"
    pay = record(f"people.csv {shared} --target test_score --adjust-for experience")
    options = {"sensitive": "sex", "person": "who", "reference": {"sex": "Female"}}
    expected = audit(table, target="test_score", adjust_for="experience", **options).to_dict()
    assert pay["adjusted"] == expected["adjusted"] != [] and pay["amounts"] == expected["amounts"]
    assert pay["method"]["files"] == {"original": "people.csv"}

    rule = "--criterion equal_opportunity --tolerance difference=.1 --metrics f1_score,recall_score"
    scored = record(f"people.csv {shared} --target hired --pos-label yes --score test_score {rule}")
    assert [line["criterion"] for line in scored["verdicts"]] == ["equal_opportunity"]
    for line in scored["parity"]:
        assert line["recall_score"] == pytest.approx(line["true_positive_rate"])


@pytest.mark.parametrize(
    ("tables", "status", "tally"),
    [
        ("skewed.csv", 3, "1 outside"),
        ("level.csv", 0, "1 within"),
        ("few.csv", 0, "1 undecided"),
        ("skewed.csv level.csv", 0, "1 within"),
        ("level.csv skewed.csv", 3, "1 outside"),
    ],
)
def test_fail_outside_judges_the_table_that_will_be_used(tables, status, tally, capsys):
    level = pd.DataFrame({"sex": ["F", "M"] * 1000, "hired": ["yes", "yes", "no", "no"] * 500})
    level.to_csv("level.csv", index=False)
    level[:60].to_csv("few.csv", index=False)
    level.assign(hired=(["yes"] * 2 + ["no", "yes"] * 3) * 250).to_csv("skewed.csv", index=False)
    rule = "--criterion demographic_parity --tolerance ratio=0.8 --fail-outside --json out.json"
    assert main(f"audit {tables} {HIRING} {rule}".split()) == status
    assert (
        f"Verdicts that count: {tally}\n" in capsys.readouterr().out and Path("out.json").exists()
    )


def test_blind_counts_only_the_models_without_the_sensitive_columns(capsys):
    rule = "--criterion demographic_parity --tolerance ratio=0.8 --fail-outside --blind"
    words = f"audit real.csv other.csv --holdout unseen.csv {HIRING} {rule} --json out.json"
    status = main(f"{words} --secret experience".split())
    saved = json.loads(Path("out.json").read_text(encoding="utf-8"))
    blind = pd.DataFrame(saved["verdicts"]).set_index("inputs").loc[WITHOUT]
    blind = blind[blind["table"] == "synthetic"]
    tally = capsys.readouterr().out.splitlines()[-1]
    assert sum(int(word) for word in tally.split() if word.isdigit()) == len(blind) == 2
    assert status == 3 * blind["verdict"].eq("outside").any()
    assert saved["method"]["files"]["holdout"] == "unseen.csv" and saved["method"]["held_out"]
    assert "inference_advantage" in {line["metric"] for line in saved["privacy"]}


@pytest.mark.parametrize("judged", ["--target hired", "--decision hired"])
def test_a_column_type_lets_numbers_be_groups(judged, capsys):
    pay = REAL[["hired"]].assign(pay=REAL.index % 40)
    pay.to_csv("pay.csv", index=False)
    words = f"pay.csv {judged} --pos-label yes --sensitive pay"
    assert main(["audit", *words.split()]) == 1
    assert "--column-type pay=category" in capsys.readouterr().err
    assert len(record(f"{words} --column-type Pay=category")["parity"]) == 40


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("real.csv --target hired --sensitive sex", "with --pos-label"),
        ("real.csv --target hired --sensitive sex --pos-label si", "--pos-label si never occurs"),
        ("real.csv --sensitive sex", "Name the outcome with --target"),
        (f"real.csv other.csv {HIRING} --score test_score", "audit one file"),
        (f"missing.csv {HIRING}", "missing.csv"),
        (f"real.csv other.csv {HIRING} --html other.csv", "would be overwritten"),
        (f"real.csv {HIRING} --html out --json out", "the same file"),
        (f"real.csv {HIRING} --json nowhere/out.json", "does not exist"),
        (f"real.csv {HIRING} --holdout real.csv", "never saw"),
    ],
)
def test_an_error_is_a_sentence_and_nothing_is_lost(words, message, capsys):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["audit", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
