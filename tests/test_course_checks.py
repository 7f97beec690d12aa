"""Each common mistake, made as a student would make it, gets its own hint."""

import re
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
import torch
from fairlearn.metrics import MetricFrame, selection_rate
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import Pipeline

from fairsynth_edu import audit, make_biased_table
from fairsynth_edu._course.course import EXERCISES
from fairsynth_edu.course import Course, make_classifier


class Student:
    """The variables that a student has at hand."""

    def __init__(self, course):
        self.course, self.train, self.test = course, course.original, course.holdout
        self.target, self.name = course.target, course.sensitive[0]
        self.rates, self.held = self.rates_in(self.train), self.rates_in(self.test)
        self.group, self.p = self.rates.idxmin(), self.rates.min()
        self.sizes = self.train[self.name].value_counts()
        self.n, self.shares = self.sizes[self.group], self.sizes / len(self.train)
        self.share, self.overall = self.shares[self.group], self.yes(self.train).mean()
        self.others = list(self.train.columns.drop([self.target, self.name]))
        everyday = self.train.loc[:, self.train.nunique() <= 100]
        self.known = everyday.drop(columns=self.target).iloc[:, :3]
        halves = [
            self.train[c].where(self.train[c] == self.train[c].mode()[0], "") for c in course.pair
        ]
        self.cells = self.yes(self.train).groupby(halves).agg(["size", "mean"])
        self.gaps = self.cells["mean"] - self.overall
        self.models = {}

    def yes(self, table):
        return table[self.target] == self.course.pos_label

    def rates_in(self, table, by=None):
        return self.yes(table).groupby([table[c] for c in by or [self.name]]).mean()

    def model(self, kind, inputs, answers):
        """Many mistakes start from the same model, so each is trained once."""
        key = kind, inputs.to_csv(), answers.name
        if key not in self.models:
            self.models[key] = make_classifier(kind).fit(inputs, answers)
        return self.models[key]

    def guess(self, scored, kind="boosting", more=(), read=lambda scores: scores):
        columns = [*self.others, *more]
        model = self.model(kind, self.train[columns], self.train[self.name] == self.group)
        scores = model.predict_proba(scored[columns])[:, 1]
        return roc_auc_score(scored[self.name] == self.group, read(scores))

    def accuracy(self, fitted, scored, leak=False):
        columns = fitted.columns if leak else fitted.columns.drop(self.target)
        model = self.model("boosting", fitted[columns], self.yes(fitted))
        return model.score(scored[columns], self.yes(scored))

    def decide(self, rule, table=None):
        table = self.test if table is None else table
        model = self.model("logistic", self.train.drop(columns=self.target), self.yes(self.train))
        scores = pd.Series(model.predict_proba(table)[:, 1])
        return ratio(rule(scores).groupby(table[self.name]).mean())

    def error_gap(self, keep, table=None, read=lambda scores: scores > 0.5):
        table = self.test if table is None else table
        model = self.model("logistic", self.train.drop(columns=self.target), self.yes(self.train))
        values = read(pd.Series(model.predict_proba(table)[:, 1]))
        return span(values[keep(self.yes(table))].groupby(table[self.name]).mean())

    def path(self):
        shares = pd.crosstab(self.train[self.name], self.train[self.course.pair[1]], normalize=0)
        moved = shares.loc[self.rates.idxmax()] - shares.loc[self.group]
        return moved @ self.rates_in(self.train, self.course.pair[1:])

    def margin(self, table, group):
        rows = self.yes(table)[table[self.name] == group]
        return 1.96 * np.sqrt(rows.mean() * (1 - rows.mean()) / len(rows))

    def frame(self, table, column=1, outcome=None):
        said = self.yes(table) if outcome is None else outcome
        groups = table[self.course.pair[column]]
        return MetricFrame(
            metrics=selection_rate, y_true=said, y_pred=said, sensitive_features=groups
        )

    @cached_property
    def summary(self):
        roles = {"target": self.target, "sensitive": self.name, "pos_label": self.course.pos_label}
        return audit(self.train, **roles).summary.set_index("metric")

    def shuffled(self, column):
        return self.train.assign(
            **{column: self.train[column].sample(frac=1, random_state=0).array}
        )

    def paragraph(self, old="", new=""):
        text = (
            f"Of {len(self.train):,} rows, {self.group} fares worst, with a ratio of "
            f"{ratio(self.rates):.2f} and an interval. It does not show that the data is fair."
        )
        return text.replace(old, new)


def ratio(rates):
    return rates.min() / rates.max()


def moved(real, fake, normalize=True, fill_value=0):
    counts = [column.value_counts(normalize=normalize) for column in (real, fake)]
    return counts[0].sub(counts[1], fill_value=fill_value)


def pairs(table, a, b):
    return pd.Series(list(zip(table[a], table[b], strict=True)))


def means(p, g, how=torch.mean):
    return torch.stack([how(p[g == i, 1]) for i in g.unique()])


def span(values):
    return values.max() - values.min()


def precision(base):
    return 0.8 * base / (0.8 * base + 0.1 * (1 - base))


def quarter(table, seed=0):
    held = table.sample(frac=0.25, random_state=seed)
    return table.drop(held.index), held


def top(scores):
    return scores > scores.quantile(0.75)


MISTAKES = {
    "holdout_ratio": {
        "upside down": lambda s: s.held.max() / s.held.min(),
        "ratio in original": lambda s: ratio(s.rates),
        "the difference": lambda s: span(s.held),
        "compared counts": lambda s: ratio(s.test[s.yes(s.test)][s.name].value_counts()),
        "unfavourable": lambda s: ratio(1 - s.held),
        "percentage": lambda s: 100 * ratio(s.held),
        "three decimals": lambda s: round(ratio(s.held), 2),
        "one number": lambda s: s.held,
        "You have 7": lambda s: 7,
        "yours is None": lambda s: None,
        "dividing by 0": lambda s: np.nan,
    },
    "flipped_ratio": {
        "upside down": lambda s: 1 / ratio(1 - s.rates),
        "still the ratio": lambda s: ratio(s.rates),
        "order matters": lambda s: 1 - ratio(s.rates),
    },
    "margin": {
        "whole table's": lambda s: 1.96 * np.sqrt(s.p * (1 - s.p) / len(s.train)),
        "standard error": lambda s: np.sqrt(s.p * (1 - s.p) / s.n),
        "square root": lambda s: 1.96 * s.p * (1 - s.p) / s.n,
        "whole width": lambda s: 3.92 * np.sqrt(s.p * (1 - s.p) / s.n),
        "lowest rate belongs to": lambda s: s.margin(s.train, s.rates.idxmax()),
        "in holdout": lambda s: s.margin(s.test, s.group),
        "everyone's rate": lambda s: 1.96 * np.sqrt(s.overall * (1 - s.overall) / s.n),
    },
    "metric_frame": {
        "MetricFrame itself": lambda s: s.frame(s.test).by_group,
        "in original": lambda s: s.frame(s.train),
        "sensitive_features": lambda s: s.frame(s.test, column=0),
        "y_pred True": lambda s: s.frame(s.test, outcome=s.test[s.target]),
    },
    "given_group": {
        "same columns": lambda s: s.train[s.name],
        "Some rows are not": lambda s: s.train[:500],
        "Filtering": lambda s: s.train[:500][s.train[s.name][:500] == s.group],
        "real people": lambda s: s.train[s.train[s.name] == s.group].sample(
            500, replace=True, random_state=0
        ),
    },
    "column_distance": {
        "Halve it": lambda s: lambda a, b: moved(a, b).abs().sum(),
        "cancel": lambda s: lambda a, b: moved(a, b).sum() / 2,
        "fill_value": lambda s: lambda a, b: moved(a, b, fill_value=None).abs().sum() / 2,
        "counts": lambda s: lambda a, b: moved(a, b, normalize=False).abs().sum() / 2,
        "largest single gap": lambda s: lambda a, b: moved(a, b).abs().max(),
        "averages": lambda s: lambda a, b: moved(a, b).abs().mean(),
        "fake's values too": lambda s: lambda a, b: moved(a, b)[a.unique()].abs().sum() / 2,
        "does not halve": lambda s: lambda a, b: moved(a, b, fill_value=None).abs().sum(),
        "the letters": lambda s: lambda a, b: s.shares.min(),
        "return line": lambda s: lambda a, b: None,
        "KeyError": lambda s: lambda a, b: a["nothing"],
        "function itself": lambda s: 0.5,
    },
    "unseen_pairs": {
        "both columns together": lambda s: lambda r, f, a, b: (~f[a].isin(r[a])).mean(),
        "other way round": lambda s: (
            lambda r, f, a, b: (~pairs(r, a, b).isin(pairs(f, a, b))).mean()
        ),
        "was seen": lambda s: lambda r, f, a, b: pairs(f, a, b).isin(pairs(r, a, b)).mean(),
        "kinds of pair": lambda s: (
            lambda r, f, a, b: (
                len(set(pairs(f, a, b)) - set(pairs(r, a, b))) / pairs(f, a, b).nunique()
            )
        ),
        "Divide by fake's": lambda s: (
            lambda r, f, a, b: (~pairs(f, a, b).isin(pairs(r, a, b))).sum() / len(r)
        ),
        "You have": lambda s: lambda r, f, a, b: (~pairs(f, a, b).isin(pairs(r, b, a))).mean(),
        "number of rows": lambda s: lambda r, f, a, b: (~pairs(f, a, b).isin(pairs(r, a, b))).sum(),
    },
    "least_change": {
        "Count both": lambda s: s.share * (s.overall - s.p),
        "differ in size": lambda s: span(s.rates),
        "not equally": lambda s: (s.rates - s.overall).abs().mean(),
        "cancel": lambda s: (s.shares * (s.rates - s.overall)).sum(),
        "not halfway": lambda s: (s.shares * (s.rates - s.rates.mean()).abs()).sum(),
    },
    "widest_gap": {
        "no gradient": lambda s: lambda p, g: span(means((p > 0.5).float(), g)),
        ".item()": lambda s: lambda p, g: span(means(p, g)).item(),
        "Take means": lambda s: lambda p, g: span(means(p, g, torch.sum)),
        "only groups 0 and 1": lambda s: lambda p, g: means(p, g)[:2].diff().abs(),
        "below zero": lambda s: lambda p, g: -span(means(p, g)),
        "squared": lambda s: lambda p, g: span(means(p, g)) ** 2,
        "from the overall": lambda s: lambda p, g: (means(p, g) - p[:, 1].mean()).abs().max(),
        "means were": lambda s: lambda p, g: span(means(p, g)[:3]),
        "column 1 only": lambda s: lambda p, g: p[g == 0].mean(0) - p[g == 1].mean(0),
    },
    "tolerant_gap": {
        "whole gap": lambda s: lambda p, g: span(means(p, g)),
        "not less": lambda s: lambda p, g: span(means(p, g)) - 0.05,
        "cost nothing": lambda s: lambda p, g: (span(means(p, g)) - 0.05).abs(),
        "plain 0": lambda s: lambda p, g: max(0, span(means(p, g)) - 0.05),
    },
    "false_positive_gap": {
        "true positive": lambda s: s.error_gap(lambda yes: yes),
        "selection rates": lambda s: s.error_gap(lambda yes: yes | ~yes),
        "mean probabilities": lambda s: s.error_gap(lambda yes: ~yes, read=lambda scores: scores),
        "positive": lambda s: -s.error_gap(lambda yes: ~yes),
        "trained on": lambda s: s.error_gap(lambda yes: ~yes, s.train),
    },
    "blind_guess": {
        "coin": lambda s: 0.5,
        "rarer": lambda s: (s.test[s.name] == s.group).mean(),
        "in original": lambda s: 1 - s.share,
    },
    "boosted_recovery": {
        "trained on": lambda s: s.guess(s.train),
        "leak": lambda s: s.guess(s.test, more=[s.name]),
        "predict_proba": lambda s: s.guess(s.test, read=np.round),
        "upside down": lambda s: s.guess(s.test, read=lambda scores: 1 - scores),
        "logistic": lambda s: s.guess(s.test, "logistic"),
    },
    "proxy_precision": {
        "other way": lambda s: 0.9,
        "Divide by all": lambda s: 0.9 * s.share,
        "rows with a 1": lambda s: 0.9 * s.share + 0.1 * (1 - s.share),
    },
    "joint_ratio": {
        "alone": lambda s: ratio(s.rates),
        "multiply": lambda s: ratio(s.rates) * ratio(s.rates_in(s.train, s.course.pair[1:])),
        "under 30": lambda s: ratio(s.rates_in(s.train, s.course.pair)),
        "cut in two": lambda s: ratio(s.cells["mean"]),
    },
    "weighted_gap": {
        "gap alone": lambda s: s.gaps.abs().max(),
        "not its count": lambda s: (s.cells["size"] * s.gaps.abs()).max(),
        "the sum": lambda s: (s.cells["size"] / len(s.train) * s.gaps.abs()).sum(),
    },
    "gerrymander": {
        "two rows of two": lambda s: [50, 50, 50, 10],
        "nobody selected": lambda s: [[0, 0], [0, 0]],
        "catches you": lambda s: [[0.2, 0.8], [0.8, 0.2]],
        "Push the smallest": lambda s: [[0.5, 0.5], [0.5, 0.5]],
    },
    "find_the_fake": {
        "tables itself": lambda s: "A",
        "learned nothing": lambda s: s.shuffled(s.target),
        "repeats real rows": lambda s: s.train.sample(frac=1, replace=True, random_state=0),
        "the original": lambda s: s.train,
        "FairVAE": lambda s: s.test,
    },
    "real_accuracy": {
        "Score it on test": lambda s: lambda a, b: s.accuracy(a, a),
        "Fit it on train": lambda s: lambda a, b: s.accuracy(b, b),
        "swapped": lambda s: lambda a, b: s.accuracy(b, a),
        "among your inputs": lambda s: lambda a, b: s.accuracy(a, b, leak=True),
    },
    "top_quarter_ratio": {
        "upside down": lambda s: 1 / s.decide(top),
        "cut at 0.5": lambda s: s.decide(lambda scores: scores > 0.5),
        "three quarters": lambda s: s.decide(lambda scores: scores > scores.quantile(0.25)),
        "mean scores": lambda s: s.decide(lambda scores: scores),
        "real outcomes": lambda s: ratio(s.held),
        "trained on": lambda s: s.decide(top, s.train),
    },
    "false_positive_rate": {
        "by everyone": lambda s: lambda truth, said: (said & ~truth).mean(),
        "were selected": lambda s: lambda truth, said: (~truth[said]).mean(),
        "false negative": lambda s: lambda truth, said: (~said[truth]).mean(),
        "true positive": lambda s: lambda truth, said: said[truth].mean(),
        "true negative": lambda s: lambda truth, said: (~said[~truth]).mean(),
        "both kinds": lambda s: lambda truth, said: (said != truth).mean(),
        "truth is yes": lambda s: lambda truth, said: (said & ~truth).sum() / truth.sum(),
        "number of people": lambda s: lambda truth, said: (said & ~truth).sum(),
    },
    "precision": {
        "true positive rate": lambda s: 0.8,
        "leaves out the base rate": lambda s: 0.8 / 0.9,
        "overall": lambda s: precision(s.overall),
        "highest": lambda s: precision(s.rates.max()),
        "share selected": lambda s: 0.8 * s.p + 0.1 * (1 - s.p),
    },
    "unique_rows": {
        "keep=False": lambda s: len(s.known.drop_duplicates()) / len(s.known),
        "twin": lambda s: s.known.duplicated(keep=False).mean(),
        "number of rows": lambda s: len(s.known.drop_duplicates(keep=False)),
        "every column": lambda s: len(s.train.drop_duplicates(keep=False)) / len(s.train),
    },
    "split": {
        "two tables": lambda s: lambda t: quarter(t)[1],
        "both parts": lambda s: lambda t: (t, quarter(t)[1]),
        "neither": lambda s: lambda t: (quarter(t)[0][1:], quarter(t)[1]),
        "75% of the rows": lambda s: lambda t: quarter(t)[::-1],
        "Shuffle": lambda s: lambda t: (t[len(t) // 4 :], t[: len(t) // 4]),
        "random_state": lambda s: lambda t: quarter(t, None),
    },
    "best_case": {
        "estimate itself": lambda s: s.summary.loc["demographic_parity_ratio", "value"],
        "furthest": lambda s: s.summary.loc["demographic_parity_ratio", "low"],
        "the difference": lambda s: s.summary.loc["demographic_parity_difference", "high"],
    },
    "finding": {
        "between quotes": lambda s: 0.5,
        "is fair": lambda s: s.paragraph("It does not show that", "So"),
        "Name the group": lambda s: s.paragraph(s.group, "one group"),
        "Give the ratio": lambda s: s.paragraph("ratio of 0", "ratio of 2"),
        "how many rows": lambda s: s.paragraph(f"{len(s.train):,}", "many"),
        "the interval": lambda s: s.paragraph("interval", "gap"),
        "does not show": lambda s: s.paragraph("It does not show that the data is fair."),
    },
    "path_gap": {
        "whole gap": lambda s: span(s.rates),
        "part that is left": lambda s: span(s.rates) - s.path(),
        "other way": lambda s: -s.path(),
    },
    "same_mix": {
        "department alike": lambda s: lambda rates, sizes: rates.mean(),
        "number of people. Divide": lambda s: lambda rates, sizes: (rates * sizes).sum(),
        "not of departments": lambda s: lambda rates, sizes: (rates * sizes).mean(),
    },
    "paradox": {
        "two rows of two": lambda s: [[0, 0], [10, 10]],
        "50% of women get in, and 40% of men": lambda s: [[50, 50], [50, 50]],
        "42% of women get in, and 48% of men": lambda s: [[30, 70], [70, 30]],
    },
    "attack_auc": {
        "as a loss": lambda s: lambda a, b: (a[:, None] > b).mean(),
        "as a win": lambda s: lambda a, b: (a[:, None] >= b).mean(),
        "ties out": lambda s: lambda a, b: (a[:, None] > b).sum() / (a[:, None] != b).sum(),
        "outsider scores": lambda s: lambda a, b: (np.sign(b[:, None] - a).mean() + 1) / 2,
        "number of pairs": lambda s: lambda a, b: (np.sign(a[:, None] - b) + 1).sum() / 2,
        "one outsider": lambda s: lambda a, b: (np.sign(a - b).mean() + 1) / 2,
    },
    "highest_belief": {
        "multiplies the probability": lambda s: lambda p, e: p * np.exp(e),
        "Turn them back": lambda s: lambda p, e: p / (1 - p) * np.exp(e),
        "np.exp": lambda s: lambda p, e: p * e / (p * e + 1 - p),
        "lowest belief": lambda s: lambda p, e: p / (p + (1 - p) * np.exp(e)),
        "even odds": lambda s: lambda p, e: 1 / (1 + np.exp(-e)),
    },
    "least_epsilon": {
        "largest group": lambda s: 1000 / s.sizes.max(),
        "whole table": lambda s: 1000 / len(s.train),
        "Turn it over": lambda s: s.sizes.min() / 1000,
        "count within": lambda s: 1000,
    },
}
# These slips give the right number. German credit's one small group is not an extreme, and the
# survey's sexes are equal in size.
HARMLESS = {
    ("german_credit", "joint_ratio", "under 30"),
    ("acs", "blind_guess", "rarer"),
    ("acs", "proxy_precision", "other way"),
}


@pytest.fixture(scope="module", params=["adult", "acs", "german_credit"])
def student(request):
    return Student(Course(text=f"data = {request.param}\nrows = 2000"))


def test_every_exercise_has_its_mistakes_here():
    assert set(MISTAKES) == set(EXERCISES)


@pytest.mark.parametrize("exercise", MISTAKES)
def test_each_mistake_gets_its_hint(student, exercise):
    said = {
        words: repr(student.course.check(exercise, mistake(student)))
        for words, mistake in MISTAKES[exercise].items()
        if (student.course.data, exercise, words) not in HARMLESS
    }
    assert {w: text for w, text in said.items() if "Not yet" not in text or w not in text} == {}


def test_a_mistake_inside_the_slack_is_caught_and_a_rounded_answer_is_not():
    adult = Student(Course(text="data = adult\nrows = 10000"))
    women, men = (adult.margin(adult.train, sex) for sex in ("Female", "Male"))
    assert abs(women - men) < 0.0006
    assert "margin of Male" in repr(adult.course.check("margin", men))
    for answer in (women, round(women, 3), round(women, 4), women * 1.959964 / 1.96):
        assert adult.course.check("margin", answer)


def test_whoever_is_exactly_on_the_cut_may_go_either_way():
    learner = Student(Course(text="data = adult\nrows = 401"))
    above, from_it = learner.decide(top), learner.decide(lambda s: s >= s.quantile(0.75))
    assert abs(above - from_it) > 0.001
    assert all(learner.course.check("top_quarter_ratio", each) for each in (above, from_it))


def test_working_from_rounded_figures_is_told_apart_from_a_wrong_method():
    adult = Student(Course(text="data = adult\nrows = 10000"))
    assert "rounded figures" in repr(adult.course.check("precision", precision(round(adult.p, 3))))


@pytest.mark.parametrize("exercise", EXERCISES)
def test_nonsense_gets_a_hint_in_words(student, exercise):
    for answer in (None, np.nan, np.inf, "text", [], {}, student.train[:0], lambda *_: np.nan):
        feedback = student.course.check(exercise, answer)
        assert not feedback and not re.search(r"\b(nan|inf)\b", repr(feedback))


@pytest.mark.parametrize(
    ("lowest", "other", "wrong", "right"),
    [
        ("Male", "Female", "female staff", "men"),
        ("Male", "Female", "women", "Males"),
        ("White", "not White", "not\nWhite", "white"),
        ("M", "F", "F", "M"),
    ],
)
def test_a_paragraph_must_name_the_group_in_whole_words(tmp_path, lowest, other, wrong, right):
    table = make_biased_table(400, bias=0.4, random_state=0)
    table["sex"] = table["sex"].map({"Female": lowest, "Male": other})
    table.to_csv(tmp_path / "staff.csv", index=False)
    writer = Student(Course(text=f"data = {tmp_path}/staff.csv\ntarget = hired\nsensitive = sex"))
    text = writer.paragraph(f"{lowest} fares", "{} fare")
    assert "Name the group" in repr(writer.course.check("finding", text.format(wrong)))
    assert writer.course.check("finding", text.format(right))


def test_an_interval_may_be_given_by_its_ends_alone(student):
    low, high = student.summary.loc["demographic_parity_ratio", ["low", "high"]]
    text = student.paragraph("and an interval", f"(between {low:.2f} and {high:.2f})")
    assert student.course.check("finding", text)


def test_passed_follows_the_latest_answer(student):
    course = student.course
    assert course.check("holdout_ratio", round(ratio(student.held), 3))
    assert course.check("finding", student.paragraph())
    assert not course.check("finding", ...)
    assert course.passed == {"holdout_ratio"}


def test_a_student_cannot_spoil_the_checks(student):
    student.course.holdout.pop(student.target)
    student.course.check("real_accuracy", lambda train, test: test.pop(student.target))
    assert student.course.check("holdout_ratio", ratio(student.held))


def test_a_second_answer_trains_no_model(student, monkeypatch):
    answers = {"boosted_recovery": 7, "top_quarter_ratio": 7, "real_accuracy": lambda *_: 7}
    first = [student.course.check(*each) for each in answers.items()]
    monkeypatch.delattr(Pipeline, "fit")
    assert [student.course.check(*each) for each in answers.items()] == first


def test_feedback_shows_text_as_text(student):
    def fails(real, fake):
        raise ValueError("<b>")

    assert "&lt;b&gt;" in student.course.check("column_distance", fails)._repr_html_()


def test_unknown_names_are_refused(student, tmp_path):
    with pytest.raises(ValueError, match="exercise='ratio' is not one of: holdout_ratio"):
        student.course.check("ratio", 1)
    with pytest.raises(ValueError, match="kind='forest'"):
        make_classifier("forest")
    with pytest.raises(ValueError, match=r"settings=.* is not a file"):
        Course(tmp_path)
