"""The report as text, figures, a page and JSON."""

import io
import json
import re
from datetime import date

import matplotlib
import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.linear_model import LogisticRegression

from fairsynth_edu import FairVAE, audit, audit_decisions, make_biased_table, read_table

HIRING = {"target": "hired", "sensitive": "sex"}
REAL, OTHER, UNSEEN = (make_biased_table(200, bias=0.4, random_state=seed) for seed in range(3))
FIGURES = "metric value low high chance"
RATES = "count selected selection_rate selection_rate_low selection_rate_high impact_ratio"
ERRORS = " ".join(
    f"{rate}_rate{end}"
    for rate in ("true_positive", "false_positive", "false_negative")
    for end in ("", "_low", "_high")
)
COLUMNS = {
    "findings": "table code message",
    "summary": f"table {FIGURES}",
    "parity": f"table attribute group {RATES} small compared",
    "gaps": f"table attribute {FIGURES}",
    "subgroups": "table subgroup count share selection_rate selection_rate_low "
    "selection_rate_high overall_rate gap share_times_gap p_value",
    "proxies": "table attribute column sensitive_auc outcome_auc",
    "fidelity": "table metric value holdout",
    "distributions": "table column overlap holdout_overlap",
    "associations": "table kind column other_column original value change holdout_change "
    "overlap holdout_overlap",
    "downstream": f"table model inputs attribute {FIGURES}",
    "downstream_groups": f"table model inputs attribute group {RATES} {ERRORS} precision "
    "precision_low precision_high auc auc_low auc_high small compared",
    "scores": "table model inputs attribute group score_low score_high share",
    "privacy": "table metric value low high holdout",
    "privacy_groups": "table attribute group count holdout_count score value low high holdout",
    "risky_rows": "table position reason",
    "verdicts": "table model inputs attribute criterion value low high verdict rows_needed "
    "group compared_with",
    "amounts": "table attribute group count mean mean_low mean_high median quartile_1 quartile_2 "
    "quartile_3 quartile_4 reference mean_ratio median_ratio small",
    "adjusted": "table attribute group reference kind value low high percent p_value",
    "calibration": "table model inputs attribute group score_low score_high count mean_score "
    "observed_rate observed_rate_low observed_rate_high precision auc",
    "thresholds": "table model inputs attribute group threshold selection_rate "
    "true_positive_rate false_positive_rate precision",
    "skipped": "section table reason",
}
PLOTS = [name for name in COLUMNS if name not in ("findings", "risky_rows", "skipped")]
PYTHON = r"pos_label|sample_weight|min_group_size|column_types|random_state|audit_decisions"
MARKUP, MONEY = "<img src=x onerror=alert(1)>", r"$5 to $9 \frac{"


@pytest.fixture(scope="module")
def hostile():
    """A report whose names and values look like markup, formulas and terminal codes."""

    def renamed(table):
        table = table.assign(sex=table["sex"].map({"Female": MONEY, "Male": "_男\x1b[2J"}))
        return table.rename(columns={"sex": MARKUP, "club": "$a^$", "hired": "$_$"})

    tables = {"</style>$x_$": renamed(REAL.assign(sex=OTHER["sex"]))}
    options = {"target": "$_$", "sensitive": MARKUP, "estimator": LogisticRegression()}
    options |= {
        "criterion": "demographic_parity",
        "tolerance": {"ratio": 0.8},
        "adjust_for": "$a^$",
    }
    return audit(renamed(REAL), tables, holdout=renamed(UNSEEN), **options)


def test_sections_keep_their_columns_even_when_empty(hostile):
    for report in (hostile, audit(REAL[["sex", "hired"]][:20], **HIRING)):
        assert {name: " ".join(getattr(report, name)) for name in COLUMNS} == COLUMNS


def test_only_a_large_audit_shows_progress_and_only_once(monkeypatch, capsys):
    repr(audit(REAL, **HIRING))
    assert not capsys.readouterr().err
    monkeypatch.setattr("fairsynth_edu._report.contents.LARGE", REAL.size // 2)
    report = audit(REAL, **HIRING)
    for expected in (True, False):
        repr(report)
        assert ("Auditing" in capsys.readouterr().err) == expected


def test_to_dict_is_strict_json(hostile):
    record = json.loads(json.dumps(hostile.to_dict(), allow_nan=False))
    assert set(record) == {"method", *COLUMNS}
    assert record["method"]["rows"] == {"original": 200, "</style>$x_$": 200, "holdout": 200}
    pd.testing.assert_frame_equal(pd.DataFrame(record["summary"]), hostile.summary)


def test_text_starts_with_the_answer_and_has_the_numbers(hostile):
    text = repr(hostile)
    assert text.index("the rule") < text.index("[rows_copied]") and "\x1b" not in text
    assert f"{hostile.summary['value'].iloc[1]:.2f}" in text
    assert not re.search(rf"\b(fair|private|compliant|nan|ties?)\b|{PYTHON}", text)


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("section", [name for name in PLOTS if name != "amounts"])
def test_every_plot_draws_dollar_signs_as_text_and_leaves_pyplot_alone(hostile, section):
    before = dict(matplotlib.rcParams), plt.get_fignums()
    figure = hostile.plot(section)
    figure.set_layout_engine(None)  # the page tests lay the figures out
    figure.savefig(io.BytesIO(), dpi=30)
    labels = [text.get_text() for text in figure.findobj(Text)]
    assert any(r"\$" in label for label in labels)
    assert not any(re.search(r"(?<!\\)\$", label) for label in labels)
    assert (dict(matplotlib.rcParams), plt.get_fignums()) == before


def test_a_section_without_a_plot_is_refused_with_the_choices(hostile):
    with pytest.raises(ValueError, match="Choose from: verdicts") as refusal:
        hostile.plot("findings")
    assert sorted(refusal.value.choices) == sorted(PLOTS)


def test_the_page_is_self_contained_and_text_stays_text(hostile, page, tmp_path):
    path, requests = tmp_path / "report.html", []
    hostile.to_html(path)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    text = page.inner_text("body")
    assert all(words in text for words in (MARKUP, MONEY, "</style>$x_$", "Seed", "fairlearn: "))
    kinds = page.locator("dt:text-is('Read as labels') + dd").inner_text()
    assert kinds == f"{MARKUP}, race, $a^$, degree"
    assert page.locator("h2").first.inner_text().startswith("What are all the warnings?")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) > 10 and min(widths) > 0


def test_the_notebook_display_styles_nothing_outside_itself(page):
    page.set_content("<h1>Lesson</h1>" + audit(REAL[["sex", "hired"]], **HIRING)._repr_html_())
    size = "heading => getComputedStyle(heading).fontSize"
    assert [heading.evaluate(size) for heading in page.locator("h1").all()] == ["32px", "16px"]
    assert page.get_by_text("By sex, the table has a clear gap").is_visible()
    assert not page.get_by_text("Wilson intervals").is_visible()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "make",
    [
        lambda: audit(
            REAL[:4], OTHER[:1], holdout=UNSEEN[:3], estimator=LogisticRegression(), **HIRING
        ),
        lambda: audit(REAL.assign(hired=0)[["sex", "hired"]], OTHER[["sex", "hired"]], **HIRING),
        lambda: audit_decisions(
            REAL[["sex", "race", "test_score", "hired"]],
            score="test_score",
            target="hired",
            sensitive=["sex", "race"],
        ),
    ],
    ids=["tiny", "bare", "decisions"],
)
def test_a_report_with_little_in_it_still_shows_itself(make, tmp_path):
    report = make()
    report.to_html(tmp_path / "report.html")
    assert "Method" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "nan" not in re.findall(r"[a-z]+", repr(report))
    assert not re.search(PYTHON, repr(report))
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["parity"]
    # The page has drawn the other sections.
    on_page = {name for name in PLOTS if len(getattr(report, name))} - {"summary", "distributions"}
    assert all(report.plot(section).axes for section in PLOTS if section not in on_page)


@pytest.mark.filterwarnings("error")
def test_the_usual_models_train_on_a_handful_of_rows():
    report = audit(REAL[["sex", "hired"]][:4], holdout=UNSEEN[["sex", "hired"]][:3], **HIRING)
    assert set(report.downstream["model"]) == {"logistic", "boosting"}


def words_of(report):
    return " ".join(repr(report).split())


def test_it_names_its_files_rows_date_and_placeholders(tmp_path):
    REAL[["sex", "club", "hired"]].to_csv(tmp_path / "staff.csv", index=False)
    table = read_table(tmp_path / "staff.csv")
    copy = OTHER[list(table)].assign(
        club=lambda rows: rows["club"].mask(rows.index < 9, "(rare 3)")
    )
    days = {date.today()}
    report = audit(table[:160], copy, holdout=table[160:], estimator=LogisticRegression(), **HIRING)
    words = words_of(report)
    assert any(f"Date: {day}" in words for day in days | {date.today()})
    assert "The original: 160 rows, from staff.csv" in words
    assert "Of the 200 rows of staff.csv, 40 were held out (rows 161 to 200)" in words
    assert "In club, a label such as (rare 3) or (other) stands for" in words
    assert "changed on purpose" not in words


def test_it_says_what_a_copy_was_aimed_at():
    table = REAL[["sex", "test_score", "hired"]]
    model = FairVAE(**HIRING, max_epochs=1, random_state=0).fit(table)
    aims = {
        "equal selection rates in a model that does not see the sens": {"blind": True},
        "equal true positive rates in a model.": {"penalty": "equal_opportunity"},
    }
    plain = words_of(audit(table, model.sample(200), **HIRING))
    assert "changed on purpose" in plain and "The aim is" not in plain
    for aim, settings in aims.items():
        copy = model.retune(**settings).sample(200)
        assert f"The aim is {aim}" in words_of(audit(table, copy, **HIRING))
    copy = model.retune(blind=True, fairness_weight=0).sample(200)
    assert not re.search("on purpose|The aim is", words_of(audit(table, copy, **HIRING)))
