"""The workbench's steps, driven from Python. test_lab.py drives it in a browser."""

import re
from html import unescape
from pathlib import Path

import ipywidgets as ui
import numpy as np
import pandas as pd
import pytest

from fairsynth_edu import FairVAE, make_biased_table
from fairsynth_edu._table.errors import Problem
from fairsynth_edu._widgets import explore_tradeoff, results
from fairsynth_edu._widgets.workbench import set_aside
from fairsynth_edu.widgets import workbench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FAIRSYNTH_STATIC", raising=False)
    monkeypatch.setattr(explore_tradeoff, "WEIGHTS", (0, 1))
    monkeypatch.setitem(FairVAE.__init__.__kwdefaults__, "max_epochs", 1)
    make_biased_table(400, bias=0.4, random_state=0).to_csv("staff.csv", index=False)
    bench = workbench()
    bench.opening.typed.value = '"staff.csv"'
    return bench


def tick(boxes, text, on=True):
    next(box for box in boxes.boxes if box.description == text).value = on


def words(status):
    return unescape(re.sub("<.*?>", "", status.value))


def press(job):
    job.button.click()
    return words(job.status)


def choose_hiring(bench):
    bench.choosing.target.label = "hired"
    tick(bench.choosing.favourable.children[0], "1")
    tick(bench.choosing.sensitive, "sex")


def fitted(bench):
    press(bench.job)
    [result] = bench.results.children
    return result


def upload(bench, name):
    """Send a file as the browser does."""
    content = memoryview(Path(name).read_bytes())
    about = {"name": Path(name).name, "type": "text/csv", "size": len(content)}
    if ui.__version__.startswith("7."):
        state = {"metadata": [about], "data": [content], "_counter": 1}
    else:
        state = {"value": [about | {"content": content, "last_modified": 0}]}
    bench.opening.upload.set_state(state)


def ratio_in(name):
    rates = pd.read_csv(name).groupby("sex")["hired"].mean()
    return rates.min() / rates.max()


def test_each_missing_choice_is_named(bench, widget_errors):
    def refusal():
        message = press(bench.job)
        assert isinstance(widget_errors.pop(), Problem) and not bench.results.children
        return message

    form = bench.choosing
    assert "Choose a target" in refusal()
    form.target.label = "hired"
    assert "Tick the target's favourable values" in refusal()
    tick(form.favourable.children[0], "1")
    assert "at least one sensitive column" in refusal()
    tick(form.sensitive, "hired")
    assert "both “Target” and “Sensitive columns”" in refusal()
    tick(form.sensitive, "hired", on=False)
    tick(form.sensitive, "test_score")
    for typed in ("60k", "sixty", ""):
        form.cuts["test_score"].value = typed
        assert f"“Cut test_score into bands at: {typed}” must be numbers" in refusal()
    tick(form.sensitive, "test_score", on=False)
    tick(form.sensitive, "sex")
    form.target.label = "test_score"
    form.amount.value = "5000"
    assert "“Favourable amount: 5000” puts every row on one side" in refusal()
    form.side.value = "less"
    for amount in ("-3", "5000"):
        form.amount.value = amount
        assert f"“Favourable amount: {amount}” puts every row on one side" in refusal()
    form.amount.value = "2 5"
    assert "“Favourable amount: 2 5” must be one number" in refusal()
    form.amount.value, fitting = "50", bench.fitting
    for typed, cause in [("0", "must be 1 or more"), ("2.5", "must be a whole number")]:
        fitting.count.value = typed
        assert f"“Synthetic rows: {typed}” {cause}" in refusal()
    fitting.count.value, fitting.repeated.value = "", True
    assert "Choose a column for “The person's ID”" in refusal()
    fitting.repeated.value, fitting.private.value, fitting.epsilon.value = False, True, "-1"
    assert "“Epsilon: -1” must be" in refusal()


def test_a_file_that_cannot_be_read_takes_the_old_table_away(bench, widget_errors):
    bench.opening.typed.value = "absent.csv"
    assert isinstance(widget_errors.pop(), FileNotFoundError)
    assert "absent.csv does not exist" in bench.opening.status.value
    assert not bench.choices.children and not bench.opening.preview.value


def test_reading_options_serve_one_file_only(bench, widget_errors):
    for encoding in ("cp1252", "utf-8"):
        Path(f"{encoding}.csv").write_text("name,n\n<i>Zoë,1\nAl,2\n", encoding=encoding)
    opening = bench.opening
    opening.typed.value = "cp1252.csv"
    assert widget_errors.pop() and opening.options.shown.value
    opening.options.fields["encoding"].value = "cp1252"
    assert "&lt;i&gt;Zoë" in opening.preview.value
    opening.typed.value = "utf-8.csv"
    assert "&lt;i&gt;Zoë" in opening.preview.value


@pytest.mark.parametrize(
    ("content", "advice", "option"),
    [
        ("a,b\n\xeb,1\nx,2\n", "“Encoding: cp1252”", "encoding"),
        ("a,b\n03/04/2020,1\n05/06/2020,2\n", "“Dates: 03/04 is 3 April”", "dayfirst"),
        ("a;b\n1,500;1\n2,250;2\n", "“Decimal mark: comma”", "decimal"),
        ("a:b\nx:1\ny:2\n", "“Separator: colon”", "sep"),
        ("1,2\n3,4\n1,2\n5,4\n", "“Column names: there are none”", "header"),
        ("a,b\n" + "1,2\n3,4\n" * 20 + "tbd,2\n", "“Text for a blank: tbd”", "na_values"),
    ],
    ids=["encoding", "dayfirst", "decimal", "sep", "header", "na_values"],
)
def test_advice_on_a_file_names_a_control_that_settles_it(
    bench, widget_errors, content, advice, option
):
    Path("odd.csv").write_text(content, encoding="cp1252")
    opening = bench.opening
    opening.typed.value = "odd.csv"
    widget_errors.clear()
    message, field = words(opening.status), opening.options.fields[option]
    assert advice in message and "=" not in message and opening.options.shown.value
    label, value = advice.strip("“”").split(": ")
    assert field.description == label
    field.value = value
    assert re.fullmatch(r"odd.csv: \d+ rows and 2 columns.", words(opening.status))


def test_enter_reads_a_mended_file_again(bench, widget_errors):
    bench.opening.typed.value = "late.csv"
    assert widget_errors.pop() and not bench.choices.children
    Path("staff.csv").rename("late.csv")
    bench.opening.typed._handle_custom_msg({"event": "submit"}, [])
    assert "late.csv: 400 rows" in words(bench.opening.status)


@pytest.mark.parametrize("count", [3, 15])
def test_stray_words_among_amounts_can_all_be_called_blank(bench, count):
    strays = [f"see note {letter}" for letter in "abcdefghijklmno"[:count]]
    pay = [*range(50_000, 70_000, 100), *strays]
    pd.DataFrame({"pay": pay, "sex": np.resize(["F", "M"], len(pay))}).to_csv("p.csv", index=False)
    bench.opening.typed.value = "p.csv"
    bench.choosing.target.label = "pay"
    said = bench.opening.status if count == 3 else bench.choosing.favourable.children[0]
    assert "“Text for a blank" in words(said) and ", ".join(strays) in words(said)
    bench.opening.options.fields["na_values"].value = ", ".join(strays)
    form = bench.choosing
    assert form.table["pay"].isna().sum() == count and form.table["pay"].max() == 69_900
    form.target.label = "pay"
    tick(form.sensitive, "sex")
    for typed in ("60,000", "$60,000.00", "60 000"):
        form.amount.value = typed
        assert form.arguments().threshold == 60_000


def test_a_files_own_text_does_not_unfold_the_reading_options(bench):
    Path("staff.csv").rename("sep=1.csv")
    bench.opening.typed.value = "sep=1.csv"
    assert "400 rows" in words(bench.opening.status) and not bench.opening.options.shown.value


def test_columns_are_read_as_the_model_and_the_audit_read_them(bench, widget_errors):
    rng, table = np.random.default_rng(0), pd.read_csv("staff.csv")[["sex"]]
    table["pay"] = [f"${amount:,}" for amount in rng.integers(20_000, 90_000, 400)]
    table["job_code"] = rng.choice(np.arange(15) * 37 + 101, 400)
    table["customer_id"] = np.arange(400) + 7000
    table.to_parquet("typed.parquet")
    bench.opening.typed.value = "typed.parquet"
    form = bench.choosing
    form.target.label = "job_code"
    assert len(form.favourable.children[0].boxes) == 15
    form.target.label = "customer_id"
    assert "cannot be the target" in form.favourable.children[0].value
    form.target.label = "pay"
    median = table["pay"].str.replace(r"\D", "", regex=True).astype(int).median()
    assert float(form.amount.value) == median

    tick(form.sensitive, "job_code")
    tick(form.sensitive, "customer_id")
    assert not form.bands.children
    press(bench.job)
    assert words(bench.job.status).endswith("too many to be groups.") and widget_errors.pop()
    tick(form.sensitive, "job_code", on=False)
    tick(form.sensitive, "customer_id", on=False)
    tick(form.sensitive, "sex")
    message = press(bench.job)
    assert "made-up values: 'customer_id'" in message and "column" not in message
    assert press(bench.job) == message  # a double click
    form.amount.value = "50,000"
    assert press(bench.job) == message and len(bench.fits) == 1
    rates = bench.results.children[0].sweep.rates["original"]
    assert rates["selection_rate"].between(0.4, 0.7).all()


@pytest.mark.parametrize("rows", ["", "150"])
def test_the_files_hold_what_is_on_screen(bench, rows):
    choose_hiring(bench)
    bench.fitting.count.value = rows
    result = fitted(bench)
    for weight in "10":
        result.panel.widgets[0].label = weight
        result.files[0].name.value = f"at {weight}.csv"
        assert f"Saved {rows or 400} rows, made at weight {weight}," in press(result.files[0].job)
        saved = pd.read_csv(f"at {weight}.csv")
        shown = result.sweep.rates[weight].set_index("group")
        assert shown["count"].to_dict() == saved["sex"].value_counts().to_dict()
        assert f"ratio is {ratio_in(f'at {weight}.csv'):.2f}" in words(result.panel.view)
    assert "Of the 400 rows of staff.csv, 80 were held out" in words(result.panel.children[0])
    if rows:
        press(result.files[1].job)
        summary = result.report.summary.set_index(["table", "metric"])["value"]
        audited = summary["synthetic, weight 0", "demographic_parity_ratio"]
        assert audited == pytest.approx(ratio_in("at 0.csv"))
        page = Path("staff_report.html").read_text(encoding="utf-8")
        for text in (page, result.page.value):
            assert "Of the 400 rows of staff.csv, 80 were held out" in text


def test_a_long_table_is_measured_by_its_first_rows(bench, monkeypatch):
    for module in (explore_tradeoff, results):
        monkeypatch.setattr(module, "MOST_TRAINING_ROWS", 200)
    choose_hiring(bench)
    result = fitted(bench)
    press(result.files[0].job)
    assert "the first 200 of the 400 rows" in words(result.panel.children[0])
    counts = pd.read_csv("staff_synthetic.csv")["sex"][:200].value_counts().to_dict()
    assert result.sweep.rates["1"].set_index("group")["count"].to_dict() == counts


@pytest.fixture
def no_drawing(monkeypatch):
    """The report's pictures take seconds, and have tests of their own."""
    monkeypatch.setattr(results.AuditReport, "_repr_html_", lambda self: "the report")
    monkeypatch.setattr(results.AuditReport, "to_html", lambda self, path: path.write_text("page"))


@pytest.mark.usefixtures("no_drawing")
def test_files_that_fall_behind_the_screen_are_named(bench):
    choose_hiring(bench)
    result = fitted(bench)
    for form in result.files:
        press(form.job)
    assert result.page.value and not bench.ledger.value
    result.asking.judged.value = True
    assert not result.page.value and words(bench.ledger).endswith(": staff_report.html.")
    press(result.files[1].job)
    result.files[1].overwrite.click()
    assert len(result.report.verdicts) and not bench.ledger.value
    result.panel.widgets[0].label = "0"
    assert words(bench.ledger).endswith(": staff_synthetic.csv, staff_report.html.")
    assert not result.page.value and not result.files[0].job.status.value
    press(result.files[0].job)
    result.files[0].overwrite.click()
    assert "staff_synthetic.csv" not in words(bench.ledger)
    tick(bench.choosing.sensitive, "race")
    assert not bench.results.children and "staff_synthetic.csv" in words(bench.ledger)


def test_saving_spares_the_upload_and_existing_files(bench, widget_errors):
    Path("data").mkdir()
    source = Path("staff.csv").rename("data/pay.2024.csv")
    before = source.read_bytes()
    upload(bench, source)
    choose_hiring(bench)
    result = fitted(bench)
    table, report = result.files
    assert table.name.value == "pay.2024_synthetic.csv"

    table.name.value = "fair.2024"
    assert press(table.job) == press(table.job)  # a double click
    assert words(table.job.status).endswith("fair.2024.csv")
    assert table.overwrite.layout.display == "none"
    Path("old.csv").write_text("earlier work")
    table.name.value = "old.csv"
    assert "already exists" in press(table.job) and "already exists" in press(table.job)
    table.name.value = "fair.2024.csv"
    table.overwrite.click()  # it was offered for another name
    for form, name, message in [
        (table, "data/pay.2024.csv", "is the input"),
        (table, "PAY.2024", "is the input"),
        (table, "nowhere/out.csv", "does not exist"),
        (table, "out.sav", "which format"),
        (table, " ", "Type a name"),
        (report, "report.pdf", "end its name in .html"),
    ]:
        form.name.value = name
        assert message in press(form.job) and widget_errors.pop()
        assert form.overwrite.layout.display == "none"
    assert sorted(path.name for path in Path().iterdir()) == ["data", "fair.2024.csv", "old.csv"]
    assert source.read_bytes() == before and Path("old.csv").read_text() == "earlier work"


def test_an_amount_can_be_favourable_on_either_side(bench):
    form = bench.choosing
    form.target.label = "test_score"
    tick(form.sensitive, "experience")
    form.cuts["experience"].value, form.amount.value = "12, 8", "50"
    models = []
    for side, ending, low, high in [("more", "50 or more", 0.7, 1), ("less", "up to 50", 0, 0.3)]:
        form.side.value = side
        press(bench.job)
        sweep = bench.results.children[0].sweep
        assert sweep.scale.endswith(ending)
        rates = sweep.rates["original"]
        assert list(rates["group"]) == ["up to 8", "over 8 to 12", "over 12"]
        assert rates["selection_rate"].between(low, high).all()
        models.append(sweep.model)
    assert models[0] is models[1]
    bench.fitting.aimed.value, bench.fitting.penalty.value = True, "equal_opportunity"
    assert fitted(bench).sweep.model.pos_label == "up to 50"


@pytest.mark.usefixtures("no_drawing")
def test_the_audit_judges_the_rule_that_was_aimed_at(bench):
    choose_hiring(bench)
    assert not fitted(bench).asking.options()
    fitting = bench.fitting
    fitting.aimed.value, fitting.blind.value = True, True
    fitting.penalty.label = "equal true positive rates"
    result = fitted(bench)
    model = result.sweep.at(1)
    assert (model.blind, model.penalty, model.pos_label) == (True, "equal_opportunity", ["1"])
    press(result.files[0].job)
    assert f"{ratio_in('staff_synthetic.csv'):.2f}" in words(result.panel.view)
    press(result.job)
    assert set(result.report.verdicts["criterion"]) == {"equal_opportunity"}
    assert len(bench.fits) == 1


@pytest.mark.usefixtures("no_drawing")
def test_a_pay_gap_and_people_with_several_rows(bench, widget_errors):
    table = pd.read_csv("staff.csv")[["sex", "experience"]][:200]
    noise = np.random.default_rng(0).normal(0, 300, 200).round()
    table["pay"] = 40_000 + 1000 * table["experience"] + 5000 * table["sex"].eq("Male") + noise
    table["who"] = [f"p{n}" for n in table.index]
    pd.concat([table, table.assign(pay=table["pay"] + 10)]).to_csv("pay.csv", index=False)
    bench.opening.typed.value = "pay.csv"
    bench.choosing.target.label = "pay"
    tick(bench.choosing.sensitive, "sex")
    bench.fitting.repeated.value, bench.fitting.id.label = True, "who"
    result = fitted(bench)
    assert set(result.given.table["who"]).isdisjoint(result.given.holdout["who"])
    assert set(result.sweep.table(1)["who"]).isdisjoint(table["who"])

    def refusal():
        message = press(result.job)
        assert widget_errors.pop() and result.report is None
        return message

    asking = result.asking
    asking.adjusted.value = asking.more.value = asking.judged.value = True
    assert "Tick at least one of the “Columns to hold equal”" in refusal()
    tick(asking.equal, "experience")
    asking.metrics.value = "f1"
    assert "“More metrics: f1” is not a metric" in refusal()
    asking.metrics.value, asking.limit.value = "f1_score", "80"
    assert "“Limit: 80”" in refusal()
    asking.limit.value, asking.references["sex"].value = "0.9", "Female"
    tick(asking.secret, "experience")
    press(result.job)
    report = result.report
    gaps = report.adjusted.query("kind == 'adjusted'").set_index("table")
    assert gaps["group"]["original"] == "Male"
    assert gaps["value"]["original"] == pytest.approx(5000, abs=200)
    assert "f1_score" in report.downstream_groups
    assert "inference_advantage" in set(report.privacy["metric"])
    people = report.to_dict()["method"]["people"]
    assert (people["original"], people["holdout"]) == (200, 40)


@pytest.mark.usefixtures("no_drawing")
def test_a_private_fit_says_what_it_spent_and_what_is_outside(bench, widget_errors):
    table = make_biased_table(1500, random_state=0)[["sex", "experience", "hired"]]
    table.to_csv("staff.csv", index=False)
    bench.opening.read()
    form, fitting = bench.choosing, bench.fitting
    form.target.label = "experience"
    tick(form.sensitive, "sex")
    fitting.private.value, fitting.epsilon.value = True, "2"
    assert "Type a number of your own in “Favourable amount”" in press(bench.job)
    assert widget_errors.pop() and not form.amount.value and not bench.fits
    choose_hiring(bench)
    for name, text in {"sex": "Female, Male", "experience": "40..0", "hired": "0, 1"}.items():
        fitting.domain[name].value = text
    assert "“experience” under “Public ranges and labels”" in press(bench.job)
    assert widget_errors.pop()
    fitting.domain["experience"].value = "0..40"
    result = fitted(bench)
    [fit] = bench.fits.values()
    assert "spent epsilon 2 and delta 1e-06" in words(bench.spent)
    assert "outside the guarantee" in words(bench.spent)
    assert result.sweep.rows == round(1.25 * fit.model.n_rows_)
    press(result.job)
    assert "outside the privacy guarantee" in result.report.to_dict()["method"]["held_out"]
    fitting.count.value = "100"
    assert fitted(bench).sweep.model is fit.model


def test_a_private_split_cannot_be_repeated():
    table = pd.DataFrame({"n": range(2000)})
    first, second = (set_aside(table, None, private=True) for _ in range(2))
    assert 0.1 < first[second].mean() < 0.35


@pytest.mark.usefixtures("no_drawing")
def test_the_real_gap_is_the_whole_files_in_any_order(bench):
    table = pd.read_csv("staff.csv")[["sex", "degree"]]
    table["pay"] = np.random.default_rng(0).normal(50_000, 15_000, 400).round()
    means = table.groupby("sex")["pay"].mean()
    for name, rows in {"up.csv": table, "down.csv": table[::-1]}.items():
        rows.to_csv(name, index=False)
        bench.opening.typed.value = name
        bench.choosing.target.label = "pay"
        tick(bench.choosing.sensitive, "sex")
        result = fitted(bench)
        result.asking.adjusted.value = True
        tick(result.asking.equal, "degree")
        press(result.job)
        raw = result.report.adjusted.query("table == 'original' and kind == 'raw'").iloc[0]
        assert raw["value"] == pytest.approx(means[raw["group"]] - means[raw["reference"]])
        assert result.sweep.rates["original"]["count"].sum() == 400


def test_the_later_choices_outlast_another_fit(bench):
    choose_hiring(bench)
    result = fitted(bench)
    result.asking.judged.value = result.asking.adjusted.value = True
    result.asking.limit.value, result.panel.widgets[0].label = "70%", "0"
    tick(result.asking.equal, "degree")
    bench.fitting.count.value = "300"
    again = fitted(bench)
    rule = {"criterion": "demographic_parity", "tolerance": {"ratio": 0.7}}
    assert again is not result and again.weight == 0
    assert again.asking.options() == rule | {"adjust_for": ["degree"]}


def test_no_control_can_change_while_a_job_runs(bench, monkeypatch):
    choose_hiring(bench)
    result, locked = fitted(bench), []
    controls = result.files[0].name, result.panel.widgets[0], bench.choosing.target
    monkeypatch.setattr(result.job, "work", lambda _: locked.extend(c.disabled for c in controls))
    press(result.job)
    assert locked == [True] * 3 and not any(control.disabled for control in controls)


def test_a_saved_table_is_named_in_its_report_and_current_again_at_its_weight(bench):
    choose_hiring(bench)
    result = fitted(bench)
    press(result.job)
    result.files[0].name.value = "final.csv"
    for form in result.files:
        press(form.job)
    assert "400 rows, from final.csv" in Path("staff_report.html").read_text(encoding="utf-8")
    result.panel.widgets[0].label = "0"
    assert "final.csv" in words(bench.ledger)
    result.panel.widgets[0].label = "1"
    assert not bench.ledger.value


def test_a_mistyped_private_setting_spends_nothing(bench, widget_errors):
    table = make_biased_table(1500, random_state=0)[["sex", "experience", "hired"]]
    table.to_csv("staff.csv", index=False)
    bench.opening.read()
    choose_hiring(bench)
    fitting = bench.fitting
    fitting.private.value, fitting.delta.value = True, "2"
    assert "“Delta: 2”" in press(bench.job) and widget_errors.pop()
    fitting.delta.value = "0.000001"
    for typed, advice in [("0-40", "type two dots: 0..40"), ("40..0", "“experience” under")]:
        fitting.domain["experience"].value = typed
        assert advice in press(bench.job) and widget_errors.pop()
    for public in ("0..40", "0..50"):
        fitting.domain["experience"].value = public
        result = fitted(bench)
    assert "spent up to epsilon 2." in words(bench.spent)
    assert (result.sweep.table(1)["experience"] % 1 == 0).all()
