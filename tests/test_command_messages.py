"""Whoever uses the command line or `settings.ini` is told only what they can type there."""

import argparse
import re
import shlex
import warnings
from pathlib import Path

import pandas as pd
import pytest

from fairsynth_edu import make_biased_table
from fairsynth_edu._cli.flags import flag_voice, read_file
from fairsynth_edu._cli.main import main, parse
from fairsynth_edu._cli.parsers import COMMANDS
from fairsynth_edu._table.errors import Option
from fairsynth_edu.course import Course

# The tables' own names hold no underscore, so any in a message is a Python name, or a flag's value.
VALUES = re.compile(r"\w+_(parity|opportunity|odds|score|rate)\b")
PYTHON = re.compile(
    r"\b(?!pos_label\b)[a-z]+_[a-z]+|\w\(|\{|\[('|[\d.]+[],])|=(True|False|None|')|pandas|DataFrame|\bdict\b"
    r"|\b(dayfirst|skiprows|skipfooter|dtype)\b|(?<![-\w])(bins|sep|encoding|decimal|header)="
)
TABLE = make_biased_table(240, random_state=0).rename(columns={"test_score": "test score"})
TABLE = TABLE.replace({"hired": {0: "no", 1: "yes"}})
ROW = TABLE.index
TEXT = TABLE.to_csv(index=False)
FILES = {
    "real.csv": TEXT,
    "latin.csv": TEXT.replace("Female", "Féminin").encode("cp1252"),
    "dates.csv": TABLE.assign(start=[f"0{1 + i % 9}/0{1 + i % 7}/2020" for i in ROW]),
    "marks.csv": TABLE[["sex", "hired"]].assign(pay="1.250").to_csv(index=False, sep=";"),
    "ragged.csv": "a~b,c\n1~x,y\n2~z,z,z\n3~x,y\n",
    "colons.csv": TEXT.replace(",", ":"),
    "bare.csv": TABLE.to_csv(index=False, header=False),
    "words.csv": TABLE.assign(pay=(ROW * 7 % 150).astype(str).where(ROW % 40 > 0, "not asked")),
    "total.csv": TEXT + "Total,,,,,,\n",
    "cases.csv": TABLE.assign(sex=TABLE["sex"].mask(ROW < 40, TABLE["sex"].str.upper())),
    "names.csv": TABLE.assign(name=[f"person {chr(97 + i % 26)}{i}x" for i in ROW], same="x"),
    "rare.csv": TABLE.assign(sex=TABLE["sex"].mask(ROW < 2, "X"), lone=(ROW < 2).astype(str)),
    "narrow.csv": TABLE.drop(columns="club"),
    "ones.csv": TABLE.replace({"hired": {"no": 0, "yes": 1}}),
    "short.csv": TABLE[:10],
}
NO_TABLES = {
    "empty.csv": "",
    "headings.csv": TABLE[:0],
    "paper.pdf": "%PDF-1.7\n",
    "rows.json": TABLE.to_json(orient="records"),
    "broken.xlsx": "PK\x03\x04 and no more",
    "broken.parquet": "PAR1",
    "broken.dta": "not Stata",
    "broken.sav": "not SPSS",
    "broken.csv.gz": "not packed",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, content in (FILES | NO_TABLES).items():
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        for sheet in ("This year", "Last year"):
            TABLE.to_excel(book, sheet_name=sheet, index=False)
    TABLE.assign(tags=[["a"]] * len(TABLE)).to_parquet(folder / "lists.parquet")
    pd.read_csv(folder / "dates.csv").to_parquet(folder / "dates.parquet")
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def parser_of(command):
    parser = argparse.ArgumentParser()
    COMMANDS[command][0](parser)
    return parser


FIT = "synthesize --out out.csv --max-epochs 1 --seed 0 --quiet"
ROLES = "--target hired --sensitive sex"
YES = f"{ROLES} --pos-label yes"
# A run with the flags of NEVER stops once the files are read, so their warnings cost no audit.
NEVER = f"{ROLES} --pos-label never"
MISTAKES = {
    f"audit latin.csv {YES}": "--encoding cp1252",
    f"audit real.csv {YES} --encoding klingon": "klingon",
    f"audit dates.csv {YES}": "--day-first or --month-first",
    f"audit marks.csv {YES}": "--decimal . or --decimal ,",
    f"audit ragged.csv {YES}": "--sep ';'",
    f"audit colons.csv {YES}": "--sep :",
    f"audit bare.csv {YES}": "--no-header",
    f"audit words.csv {NEVER}": "--blank 'not asked'",
    f"audit total.csv {NEVER}": "--skip-footer 0",
    f"audit dates.parquet {NEVER}": "--column-type start=category",
    f"audit book.xlsx {NEVER}": "--sheet 'Last year'",
    f"audit book.xlsx {YES} --sheet Next": "--sheet Next is not a sheet",
    f"audit real.csv {YES} --skip-rows 900": "real.csv",
    **{f"audit {name} {YES}": name for name in [*NO_TABLES, "missing.csv"]},
    f"audit real.csv {ROLES}": "with --pos-label",
    f"audit real.csv {ROLES} --pos-label 'it is'": "--pos-label 'it is' never occurs",
    f"audit real.csv {ROLES} --threshold 1": "--threshold needs numbers",
    f"audit real.csv {YES} --threshold 1": "--threshold, or --pos-label",
    "audit real.csv --target experience --sensitive sex --threshold 99": "--threshold 99 puts",
    "audit real.csv --target experience --sensitive sex --threshold nan": "--threshold nan must",
    f"audit real.csv {YES} --sensitive gender": "--sensitive gender is not a column",
    f"audit real.csv {YES} --sensitive hired": "--target and --sensitive",
    f"audit real.csv {YES} --sensitive test-score": "--bins 'test score=",
    f"audit names.csv {YES} --sensitive same": "single group",
    f"audit real.csv {YES} --target sex,club": "--target takes one column",
    f"audit real.csv {YES} --bins club=1": "--bins needs numbers",
    f"audit real.csv {YES} --bins experience=9,x": "--bins experience=9,x must",
    f"audit real.csv {YES} --column-type club": "as in --column-type zip=category",
    f"audit real.csv {YES} --column-type club=text": "--column-type club=text is not a kind",
    f"audit real.csv {YES} --column-type club=date": "cannot be read as a date",
    f"audit real.csv {YES} --sample-weight club": "--sample-weight needs numbers",
    f"audit real.csv {YES} --min-group-size 1.5": "--min-group-size 1.5 must",
    f"audit real.csv {YES} --holdout real.csv": "never saw",
    f"audit real.csv narrow.csv {YES}": "lacks club",
    f"audit real.csv ones.csv {YES}": "Make them match",
    f"audit real.csv {YES} --score club": "--score needs numbers",
    f"audit real.csv {YES} --decision experience": "goes in --score",
    f"audit real.csv {YES} --decision club --threshold 1": "Give it or --decision",
    f"audit real.csv {YES} --score experience --column-type club=number": "read as a number",
    f"audit real.csv {YES} --criterion fair --tolerance ratio=0.8": "--criterion fair",
    f"audit real.csv {YES} --criterion demographic_parity --fail-outside": "--tolerance",
    f"audit real.csv {YES} --criterion demographic_parity --tolerance 0.8": "like ratio=0.8",
    f"audit real.csv {YES} --criterion demographic_parity --tolerance ratio=80": "--tolerance",
    f"audit real.csv {YES} --criterion equalized_odds --tolerance ratio=0.8": "--holdout",
    f"audit real.csv {YES} --fail-outside": "needs a rule",
    f"audit real.csv {YES} --blind": "--holdout",
    f"audit real.csv {YES} --reference sex=Other": "--reference sex=Other",
    f"audit real.csv {YES} --reference Male": "as in --reference race=White",
    f"audit real.csv {YES} --adjust-for sex": "--adjust-for",
    f"audit real.csv {YES} --person who": "--person who is not a column",
    f"audit real.csv {YES} --metrics accuracy": "--metrics accuracy is not a metric",
    f"audit real.csv {YES} --score experience --secret club": "take no",
    f"{FIT} real.csv {ROLES} --penalty fair": "--penalty fair",
    f"{FIT} real.csv {ROLES} --penalty equal_opportunity": "--pos-label",
    f"{FIT} real.csv {ROLES} --epsilon 0": "--epsilon 0",
    f"{FIT} real.csv {ROLES} --epsilon 0.001": "--epsilon",
    f"{FIT} real.csv {ROLES} --domain experience=0..40": "--epsilon",
    f"{FIT} short.csv {ROLES}": "at least 20",
    f"{FIT} lists.parquet {ROLES}": "holds lists",
    f"{FIT} dates.parquet {ROLES}": "--column-type start=category",
    f"{FIT} names.csv {ROLES} --target name": "--target name looks like an identifier",
    f"{FIT} names.csv {ROLES} --target same": "--target same has a constant",
    f"{FIT} rare.csv {ROLES} --target lone": "lower --min-value-count",
    f"{FIT} rare.csv {ROLES}": "--min-value-count 3 would replace",
    f"{FIT} real.csv {ROLES} --target sex": "both the target and sensitive",
    f"{FIT} real.csv {ROLES} --admissible sex": "--admissible sex is sensitive",
    f"{FIT} real.csv {ROLES} --fairness-weight=-1": "--fairness-weight=-1 must",
    f"{FIT} real.csv {ROLES} --min-ratio 80": "--min-ratio 80 must",
    f"{FIT} real.csv {ROLES} --max-epochs 0": "--max-epochs 0 must",
    f"{FIT} real.csv {ROLES} --min-value-count 0": "--min-value-count 0 must",
    f"{FIT} real.csv {ROLES} --rows 0": "--rows 0 must",
    f"{FIT} real.csv {ROLES} --out out.sav": "which format",
    "demo --seed=-1 --out .": "--seed=-1 must",
    "lessons real.csv": "is a file",
    "lab --port 70000": "--port 70000 must",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_command_names_only_its_own_flags(line, capsys):
    words = shlex.split(line)
    main(words)
    said = capsys.readouterr().err
    assert (
        MISTAKES[line] in said
        and not PYTHON.search(VALUES.sub("", said))
        and "pos_label" not in said
    )
    assert set(re.findall(r"--[a-z-]+", said)) <= set(parser_of(words[0])._option_string_actions)


@pytest.mark.parametrize("name", ["latin.csv", "marks.csv", "ragged.csv", "bare.csv", "book.xlsx"])
def test_no_flag_is_advised_that_a_synthetic_file_would_not_follow(name, capsys):
    assert main(["audit", "real.csv", name, *NEVER.split()]) == 1
    (said,) = [line for line in capsys.readouterr().err.splitlines() if name in line]
    assert "--" not in said and "plain UTF-8 CSV" in said


def test_a_flag_that_a_synthetic_file_follows_is_advised():
    with pytest.raises(ValueError, match=r"Use --day-first or --month-first\.$"):
        read_file("dates.csv", parse(["audit", "real.csv", *YES.split()]), synthetic=True)


@pytest.mark.parametrize(
    ("option", "typed"),
    [
        (Option("na_values", ["it's $HOME; `x`", "-x", "a b"]), ["it's $HOME; `x`", "-x", "a b"]),
        (Option("sensitive", ["a b", 7]), ["a b", "7"]),
        (Option("bins", {"-a=b c": [-1.5, 2.0]}), ["-a=b c=-1.5,2"]),
        (Option("sep", "\t"), "tab"),
        (Option("header", None), None),
        (Option("dayfirst", False), False),
    ],
)
def test_advice_can_be_pasted_into_a_shell(option, typed):
    parser = parser_of("audit")
    roles = [] if option.name == "sensitive" else ["--sensitive", "sex"]
    arguments = parser.parse_args(["a.csv", *roles, *shlex.split(flag_voice(parser)(option))])
    assert getattr(arguments, option.name) == typed


OWN = "target = hired\nsensitive = sex\npos_label = yes\n"
AMBIGUOUS = ["latin.csv", "dates.csv", "marks.csv", "ragged.csv"]
UNREADABLE = [*AMBIGUOUS, "colons.csv", "bare.csv", "short.csv", *NO_TABLES]
SETTINGS = [
    *(f"data = {name}\n{OWN}" for name in [*UNREADABLE, "words.csv", "total.csv", "book.xlsx"]),
    f"data = real.csv\n{OWN}bins = club: 1",
    f"data = real.csv\n{OWN}".replace("pos_label = yes", "threshold = 1"),
    f"data = real.csv\n{OWN}".replace("sex", "test score"),
]


@pytest.mark.parametrize("text", SETTINGS)
def test_the_course_names_only_its_own_keys(text):
    Path("settings.ini").write_text(text)
    try:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            Course("settings.ini")
        said = [str(warning.message) for warning in caught]
    except ValueError as error:
        said = [str(error)]
    finally:
        Path("settings.ini").unlink()
    assert said and all(re.match(r"settings\.ini: \w+ = ", each) for each in said)
    said = [re.sub(r"\w+ = ", "", each) for each in said]  # its own keys
    assert not [each for each in said if PYTHON.search(each) or "--" in each]
