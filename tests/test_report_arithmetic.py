"""Nothing that the JSON withholds can be worked back, by integer programming over all it shows.

The unknowns are the people of each cell with each decision and truth. The reader is even told which
groups set each gap. A withheld count is exposed if no other value of it fits the published figures.
"""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, milp
from sklearn.base import BaseEstimator, ClassifierMixin

from fairsynth_edu import audit, audit_decisions

RULE = {"criterion": "demographic_parity", "tolerance": {"ratio": 0.8}}


def random_table(seed):
    """One to three sensitive columns, with tiny cells and cells of a single outcome."""
    rng = np.random.default_rng(seed)
    shape = [(4,), (2, 3), (3, 3), (2, 2, 3)][seed % 4]
    names, rows = ["a", "b", "c"][: len(shape)], []
    for cell in product(*map(range, shape)):
        size = (
            rng.choice([0, 1, 2, 4, 8, 12, 35, 60, 90]) if max(cell) > 1 else rng.integers(30, 90)
        )
        labels = [f"{name}{code}" for name, code in zip(names, cell, strict=True)]
        rates = rng.choice([0, 1, 0.1, 0.3, 0.5, 0.5, 0.7], 2)
        rows += [(*labels, *(rng.random(2) < rates).astype(int)) for _ in range(size)]
    table = pd.DataFrame(rows, columns=[*names, "chosen", "truth"])
    return table.assign(noise=rng.random(len(table))), names


class Reader:
    def __init__(self, table, names):
        cells = table[names].drop_duplicates()
        kinds = pd.DataFrame(product((0, 1), (0, 1)), columns=["chosen", "truth"])
        self.unknowns = cells.merge(kinds, how="cross")
        counts = table.groupby(list(self.unknowns)).size()
        self.real = counts.reindex(pd.MultiIndex.from_frame(self.unknowns), fill_value=0).to_numpy()
        self.chosen, self.truth = (self.unknowns[name].to_numpy() for name in kinds)
        self.everyone, self.facts = np.ones(len(self.real)), []
        for _, cell in cells.iterrows():
            members = self.members(" & ".join(names), " & ".join(cell))
            self.learn(members, members @ self.real)

    def members(self, attribute, group):
        return (
            (self.unknowns[attribute.split(" & ")] == group.split(" & ")).all(axis=1).to_numpy(int)
        )

    def rate(self, members):
        return members * self.chosen / (members @ self.real)

    def learn(self, weights, value):
        if value is not None:
            assert weights @ self.real == pytest.approx(value, abs=1e-9), "a figure is not exact"
            self.facts.append(weights)

    def learn_quotient(self, top, bottom, value):
        if value is not None:
            self.learn(top - value * bottom, 0)

    def read_groups(self, lines, gaps):
        for line in lines:
            members = self.members(line["attribute"], line["group"])
            self.learn(members * self.chosen, line["selected"])
            self.learn(self.rate(members), line["selection_rate"])
            for name, top, bottom in [
                ("true_positive_rate", self.chosen, self.truth),
                ("false_positive_rate", self.chosen, 1 - self.truth),
                ("precision", self.truth, self.chosen),
            ]:
                self.learn_quotient(members * top * bottom, members * bottom, line.get(name))
            if rates := self.compared(lines, line["attribute"]):
                self.learn_quotient(self.rate(members), rates[-1], line["impact_ratio"])
        for gap in gaps:
            if gap["metric"].startswith("demographic_parity") and gap["value"] is not None:
                low, *_, high = self.compared(lines, gap["attribute"])
                if gap["metric"].endswith("ratio"):
                    self.learn_quotient(low, high, gap["value"])
                else:
                    self.learn(high - low, gap["value"])

    def compared(self, lines, attribute):
        """The rates that set a gap, from the lowest. Of equal ones, a shown one is the extreme."""
        groups = [line for line in lines if line["attribute"] == attribute and line["compared"]]
        rates = [self.rate(self.members(attribute, line["group"])) for line in groups]
        values = np.round([rate @ self.real for rate in rates], 9)
        shown = np.array([line["selected"] is not None for line in groups], int)
        side = np.where(values == values.min(initial=1), -1, 1)
        return [rates[i] for i in np.lexsort((side * shown, values))]

    def read(self, record):
        own = {
            name: [line for line in lines if line["table"] == "original"]
            for name, lines in record.items()
            if name != "method"
        }
        overall, summary = (
            self.rate(self.everyone),
            {f["metric"]: f["value"] for f in own["summary"]},
        )
        self.read_groups(own["parity"], own["gaps"])
        self.learn(overall, summary["selection_rate"])
        self.learn((self.chosen == self.truth) / self.real.sum(), summary.get("accuracy"))
        for line in own["subgroups"]:
            names, labels = zip(
                *(c.split(" = ") for c in line["subgroup"].split(" & ")), strict=True
            )
            rate = self.rate(self.members(" & ".join(names), " & ".join(labels)))
            self.learn(rate, line["selection_rate"])
            self.learn(overall, line["overall_rate"])
            self.learn(overall - rate, line["gap"])
        for line in own["adjusted"]:
            pair = [self.members(line["attribute"], line[key]) for key in ("group", "reference")]
            if line["kind"] == "raw":
                self.learn(self.rate(pair[0]) - self.rate(pair[1]), line["value"])
        for line in own["verdicts"]:
            if line["value"] is not None and line["model"] == "":
                pair = [
                    self.members(line["attribute"], line[k]) for k in ("group", "compared_with")
                ]
                low, high = sorted(map(self.rate, pair), key=lambda rate: rate @ self.real)
                self.learn_quotient(low, high, line["value"])
        # An overlap of the target, alone, in a pair or in a mean, may give the overall rate.
        overlaps = [
            line["overlap"] for line in record["distributions"] if line["column"] == "chosen"
        ]
        overlaps += [p["overlap"] for p in record["associations"] if p["kind"] == "side_effect"]
        overlaps += [line["value"] for line in record["fidelity"] if line["metric"] == "univariate"]
        if any(value is not None for value in overlaps):
            self.facts.append(overall)
        # A column's association with the target is worked out from all its groups' counts.
        for pair in record["associations"]:
            if pair["kind"] == "intended" and {pair["original"], pair["overlap"]} != {None}:
                labels = self.unknowns[pair["column"]].unique()
                self.facts += [self.rate(self.members(pair["column"], name)) for name in labels]

    def can_work_out(self, weights):
        facts = np.array([fact / np.abs(fact).max() for fact in self.facts if fact.any()]) * 1000
        fit = LinearConstraint(facts, facts @ self.real - 1e-6, facts @ self.real + 1e-6)
        value = weights @ self.real
        others = LinearConstraint(weights, lb=value + 1), LinearConstraint(weights, ub=value - 1)
        return not any(
            milp(0 * weights, integrality=self.everyone, constraints=[fit, other]).success
            for other in others
        )

    def exposed(self, lines, counts):
        return [
            line["group"]
            for line, count in product(lines, counts)
            if line["selected"] is None and line["count"]
            if count is self.chosen or line["count"] < 5
            if self.can_work_out(self.members(line["attribute"], line["group"]) * count)
        ]


@pytest.mark.parametrize("seed", range(16))
def test_no_withheld_count_of_a_table_can_be_worked_back(seed):
    table, names = random_table(seed)
    copy = table.assign(chosen=np.arange(len(table)) % 9 == 0).astype({"chosen": int})
    report = audit(table, copy, target="chosen", sensitive=names, adjust_for="noise", **RULE)
    record, reader = report.to_dict(), Reader(table, names)
    reader.read(record)
    lines = [line for line in record["parity"] if line["table"] == "original"]
    assert all(line["selected"] is None for line in lines if line["count"] < 5)
    assert reader.exposed(lines, [reader.chosen]) == []


@pytest.mark.parametrize("seed", range(16, 28))
def test_no_withheld_decision_or_truth_can_be_worked_back(seed):
    table, names = random_table(seed)
    report = audit_decisions(table, decision="chosen", target="truth", sensitive=names, **RULE)
    record, reader = report.to_dict(), Reader(table, names)
    reader.read(record)
    assert reader.exposed(record["parity"], [reader.chosen, reader.truth]) == []
    for line in record["parity"]:
        members = reader.members(line["attribute"], line["group"])
        if 0 < (members * reader.chosen) @ reader.real < 5 and line["count"] < 30:
            assert line["precision"] is None
            assert not reader.can_work_out(members * reader.chosen * reader.truth)


@pytest.mark.parametrize("seed", range(28, 32))
def test_no_withheld_count_of_the_holdout_can_be_worked_back(seed):
    holdout, names = random_table(seed)
    holdout["chosen"] = (holdout["noise"] > 0.6).astype(int)
    people = holdout.drop(columns="chosen")
    original = people.assign(noise=people["noise"] + 1e-6)
    record = audit(
        original, holdout=people, target="truth", sensitive=names, estimator=by_noise()
    ).to_dict()
    reader = Reader(holdout, names)
    reader.read_groups(record["downstream_groups"][: len(record["parity"])], record["downstream"])
    for line in record["downstream"]:
        if line["metric"] == "selection_rate":
            reader.learn(reader.rate(reader.everyone), line["value"])
    assert reader.exposed(record["downstream_groups"], [reader.chosen, reader.truth]) == []


def by_noise():
    """A model whose decisions the test knows."""

    class Cut(ClassifierMixin, BaseEstimator):
        def fit(self, table, outcome):
            self.classes_ = np.array([0, 1])
            return self

        def predict(self, table):
            return (table["noise"] > 0.6).to_numpy(int)

    return Cut()


def test_the_reader_does_work_back_a_group_from_the_overall_rate():
    table = pd.DataFrame({"a": np.repeat([*"xyz"], [40, 40, 3]), "truth": 0})
    table["chosen"] = table.index % 2
    record, reader = audit(table, target="chosen", sensitive="a").to_dict(), Reader(table, ["a"])
    reader.read(record)
    assert reader.exposed(record["parity"], [reader.chosen]) == []
    reader.learn(reader.rate(reader.everyone), table["chosen"].mean())
    assert reader.exposed(record["parity"], [reader.chosen]) == ["z"]
