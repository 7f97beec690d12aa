"""The report's first screen: its figures, what leads, and that it fits."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fairsynth_edu import FairVAE, audit, audit_decisions, load_dataset, make_biased_table
from fairsynth_edu._audit.study.options import ASKED
from fairsynth_edu._report.answer import Answer
from fairsynth_edu._report.scorecard import pay_scores

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HIRING = {"target": "hired", "sensitive": "sex"}
RULE = {"criterion": "demographic_parity", "tolerance": {"ratio": 0.8}}
REAL, UNSEEN = (make_biased_table(2500, bias=0.3, random_state=seed) for seed in (0, 1))
LEVEL = make_biased_table(2500, bias=0, random_state=2)


def audited(*copies, **options):
    usual = HIRING | {"holdout": UNSEEN, "estimator": {"logistic": LogisticRegression()}}
    return audit(REAL, *copies, **usual | options)


def with_pay(table):
    pay = 30_000 + 400 * table["test_score"] + 6000 * (table["sex"] == "Male")
    return table.drop(columns="hired").assign(pay=pay.round())


@pytest.fixture(scope="module")
def model():
    return FairVAE(**HIRING, random_state=0).fit(REAL)


@pytest.fixture(scope="module")
def reports(model):
    private = FairVAE(**HIRING, epsilon=0.5, max_epochs=5, random_state=0).fit(REAL)
    paid = with_pay(REAL)
    level_pay = FairVAE(target="pay", sensitive="sex", random_state=0).fit(paid).sample(2500)
    pay = {"target": "pay", "sensitive": "sex", "adjust_for": "test_score"}
    return {
        "default": audited(model.sample(2500)),
        "blind": audited(model.retune(blind=True).sample(2500)),
        "private": audited(private.sample(2500)),
        "pay": audit(paid, level_pay, holdout=with_pay(UNSEEN), reference={"sex": "Male"}, **pay),
    }


def answer_of(report):
    return Answer(report._shown)


def cells_of(report):
    """Each score's figures, by its part and its label."""
    parts = answer_of(report).scorecard
    return {(p.title, s.label): [*map(s.cell, p.headings)] for p in parts for s in p.scores}


def of_model(report, metric, inputs):
    lines = report.downstream.query("metric == @metric and inputs == @inputs")
    return lines["value"].tolist()


def ratio(table):
    rates = table.groupby("sex")["hired"].mean()
    return rates.min() / rates.max()


def test_the_sentence_joins_before_and_after_and_gives_the_cost(reports, model):
    report = reports["default"]
    gain = "{:.2f} to {:.2f}".format(
        *of_model(report, "demographic_parity_ratio", "with sensitive")
    )
    cost = "{:.1%} to {:.1%}".format(*of_model(report, "accuracy", "with sensitive"))
    assert answer_of(report).sentence == (
        f"The copy narrows the gap by sex, from a ratio of {ratio(REAL):.2f} to "
        f"{ratio(model.sample(2500)):.2f} (1 is equal); a model trained on it goes from a ratio of "
        f"{gain}, and its accuracy on real people falls from {cost}."
    )


def test_the_scorecard_has_the_largest_loss_of_any_group(reports):
    groups = reports["default"].downstream_groups.query("inputs == 'with sensitive'")
    rates = groups.set_index(["table", "group"])[["true_positive_rate", "precision"]]
    rates["false_positive_rate"] = -groups["false_positive_rate"].to_numpy()
    group, rate = (rates.loc["synthetic"] - rates.loc["original"]).stack().idxmin()
    label = f"{rate.replace('_', ' ').capitalize()} for {group}"
    expected = [f"{abs(value):.1%}" for value in rates[rate].xs(group, level="group")]
    assert cells_of(reports["default"])["A model, on real people", label] == expected


def test_a_blind_copy_leads_with_the_models_that_do_not_see_the_group(reports, model):
    gain = of_model(reports["blind"], "demographic_parity_ratio", "without sensitive")
    sentence = answer_of(reports["blind"]).sentence
    assert sentence.startswith("For the logistic model that does not see sex")
    assert "from a ratio of {:.2f} to {:.2f}".format(*gain) in sentence
    from_a_file = model.retune(blind=True).sample(2500)
    from_a_file.attrs = {}
    assert answer_of(audited(from_a_file, blind=True)).sentence == sentence


def test_an_error_rate_penalty_leads_with_that_rate(model):
    copy = model.retune(penalty="equal_opportunity").sample(2500)
    report = audited(copy)
    before, after = 100 * np.array(
        of_model(report, "equal_opportunity_difference", "with sensitive")
    )
    sentence = answer_of(report).sentence
    assert f"true positive rates by sex, from {before:.1f} points to {after:.1f} points" in sentence
    copy.attrs = {}
    assert answer_of(audited(copy, criterion="equal_opportunity")).sentence == sentence


def test_an_amount_leads_with_the_pay_gap(reports):
    means = with_pay(REAL).groupby("sex")["pay"].mean()
    gap = f"{means['Male'] - means['Female']:,.0f} less"
    assert (
        f"Compared with Male, mean pay is {gap} for Female in the"
        in answer_of(reports["pay"]).sentence
    )
    assert cells_of(reports["pay"])["In the table", "Gap at equal test_score"][0] == "6,000 less"


@pytest.mark.parametrize("label", [None, "Unknown", "Contractor"])
def test_a_group_that_counts_in_no_gap_does_not_lead(label):
    towns = np.repeat([*"abcdefg"], [400, 300, 200, 100, 100, 50, 50])
    base = pd.Series(towns).map({"f": 45_000, "g": 20_000}).fillna(50_000)
    table = pd.DataFrame({"town": towns, "pay": base + np.arange(1200) % 50 * 400 - 9800})
    table["town"] = table["town"].mask(towns == "g", label)
    aside = {"exclude_groups": {"town": [label]}} if label == "Contractor" else {}
    answer = answer_of(audit(table, target="pay", sensitive="town", **aside))
    assert answer.sentence == "Compared with a, mean pay is 5,000 less for f."
    assert "f" in set(answer.picture.rows["line"])
    answer = answer_of(audit(table, target="pay", threshold=50_000, sensitive="town", **aside))
    assert "f" in set(answer.picture.rows["line"])


def test_ten_groups_that_are_paid_alike_seldom_get_a_sure_gap():
    rng, sure = np.random.default_rng(0), []
    table = pd.DataFrame({"origin": [f"group {n % 10}" for n in range(600)]})
    for _ in range(40):
        table["job"], table["pay"] = rng.choice([*"ab"], 600), rng.normal(4e4, 3e3, 600).round()
        report = audit(table, target="pay", sensitive="origin", adjust_for="job")
        sure.append([score.lines["original"]["sure"] for score in pay_scores(report._shown)])
    assert np.mean(sure, axis=0).max() <= 0.1


def test_a_private_report_states_its_budget_and_what_the_noise_cost(reports):
    pairs = reports["private"].fidelity.set_index("metric").loc["bivariate"]
    note = answer_of(reports["private"]).notes[0]
    assert "epsilon 0.5 and delta 1e-06" in note
    assert f"{pairs['value']:.1%} like the original, against {pairs['holdout']:.1%}" in note
    assert "differential privacy" not in str(reports["default"])


def test_a_poor_copy_is_easily_told_apart_and_fresh_rows_are_not():
    copies = {"poor": LEVEL.assign(test_score=LEVEL["test_score"] + 20), "fresh": LEVEL}
    found = audited(copies).findings.query("code == 'easily_told_apart'")
    assert found["table"].tolist() == ["poor"]


def test_a_verdict_leads_and_is_on_the_blind_models_alone():
    """The copy is level, and the club still gives sex away."""
    shuffled = REAL.assign(sex=np.random.default_rng(0).permutation(REAL["sex"]))
    report = audited(shuffled, sensitive=["race", "sex"], blind=True, **RULE)
    (worst,) = of_model(report, "demographic_parity_ratio", "without sensitive")[4:5]
    sentence = answer_of(report).sentence
    assert sentence.startswith("The copy is outside the rule (a ratio of at least 0.8")
    assert f"does not see the groups, the ratio between Female and Male is {worst:.2f}" in sentence
    (warning,) = report.findings.query("code == 'model_gap_remains' and table == 'synthetic'")[
        "message"
    ]
    assert "a gap by sex" in warning and "on purpose" not in str(report)


def test_a_blind_model_that_misses_is_warned_of_whatever_the_tables_own_gap():
    fresh = make_biased_table(2500, bias=0.3, random_state=3)
    codes = [set(audited(fresh, blind=blind).findings["code"]) for blind in (True, False)]
    assert ["model_gap_remains" in each for each in codes] == [True, False]


def test_a_copy_without_the_sensitive_columns_is_audited_for_its_models_and_leaks():
    leaky = pd.concat([LEVEL[:2000], REAL[:500]])
    whole, bare = audited(leaky), audited(leaky.drop(columns="sex"))
    blind = whole.downstream.query("inputs == 'without sensitive'").reset_index(drop=True)
    pd.testing.assert_frame_equal(bare.downstream, blind)
    assert set(bare.parity["table"]) == {"original"}
    assert "rows_copied" in set(bare.findings["code"]) and "group_lost" not in set(
        bare.findings["code"]
    )
    assert answer_of(bare).sentence.startswith("For the logistic model that does not see sex")
    assert "Method" in bare._repr_html_() and bare.to_dict()["privacy"]


def test_a_gap_that_is_turned_round_or_unmoved_is_not_called_narrowed():
    fresh = make_biased_table(2500, bias=0.3, random_state=3)
    swapped = make_biased_table(2500, bias=0.1, random_state=3)
    swapped["sex"] = swapped["sex"].map({"Female": "Male", "Male": "Female"})
    said = [answer_of(audited(copy, holdout=None)).sentence for copy in (swapped, fresh)]
    assert said[0].startswith("The copy reverses") and "makes no clear change" in said[1]


def test_the_text_is_short_and_so_is_each_finding(reports):
    many = {f"copy {n}": REAL[n::2].assign(club="chess") for n in range(6)}
    three = ["sex", "race", "degree"]
    others = [
        audited(many, sensitive=three, adjust_for="experience", secret="club", **RULE),
        audit_decisions(REAL, score="test_score", target="hired", sensitive=three, **RULE),
    ]
    for report in [*reports.values(), *others]:
        lines = str(report).splitlines()
        assert len(lines) <= 50 and any(re.search(r"\d\.\d\d", line) for line in lines[:15])
        assert len(answer_of(report).alerts) <= 3
        for message in report.findings["message"]:
            assert len(message.split()) <= 60 and len(re.findall(r"\.( |$)", message)) <= 2
    assert others[0].findings["code"].nunique() >= 5
    assert answer_of(others[0]).alerts[0].code == "rows_copied"


def is_on_screen(element, page):
    box, screen = element.bounding_box(), page.viewport_size
    return (
        box["y"] + box["height"] <= screen["height"] and box["x"] + box["width"] <= screen["width"]
    )


@pytest.mark.parametrize("name", ["default", "blind", "private", "pay"])
def test_the_first_screen_has_the_result_its_cost_and_the_worst_warning(reports, name, page):
    page.set_content(reports[name]._page.document())
    page.set_viewport_size({"width": 1366, "height": 768})
    for part in (".sentence", ".scorecard", ".answer img", ".alert-line"):
        assert is_on_screen(page.locator(part).first, page), part
    page.set_viewport_size({"width": 390, "height": 844})
    assert is_on_screen(page.locator(".sentence"), page)
    assert is_on_screen(page.locator(".alert-line").first, page)
    assert "accuracy on real people" in page.inner_text(".sentence")
    assert not page.locator("details[open]").count()


@pytest.mark.slow
@pytest.mark.parametrize(("sensitive", "most"), [(["sex"], 7), (["sex", "race", "age"], 15)])
def test_adults_report_prints_on_a_few_pages(sensitive, most, page):
    train, test = (load_dataset("adult", split=split) for split in ("train", "test"))
    roles = {"target": "income", "sensitive": sensitive, "bins": {"age": [30, 50]}}
    copy = FairVAE(**roles, random_state=0).fit(train).sample(len(train))
    page.set_content(
        audit(train, copy, holdout=test, pos_label=">50K", **roles, **RULE)._page.document()
    )
    for sheet in ("A4", "Letter"):
        pdf = page.pdf(
            format=sheet, margin=dict.fromkeys(["top", "left", "right", "bottom"], "1cm")
        )
        assert 3 < len(re.findall(rb"/Type /Page\b", pdf)) <= most


def test_both_audits_take_the_options_of_the_one_record():
    keywords = audit.__annotations__.keys() | audit_decisions.__annotations__.keys()
    assert keywords - {"original", "synthetic", "table", "return"} == set(ASKED)


def test_an_id_is_refused_as_a_sensitive_column():
    with_ids = REAL.assign(badge=[f"E{number}" for number in range(len(REAL))])
    with pytest.raises(ValueError, match="'badge' differs in nearly every row"):
        audit(with_ids, target="hired", sensitive="badge")
