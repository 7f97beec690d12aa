"""Test what the lessons' prose says about results against the results, on each bundled table.

    python benchmarks/lesson_claims.py [--data acs] [--seeds 3] [--lessons 4 6]

Most results are printed by the lessons' own cells. What is left is below: the words as a lesson
has them, and a test of the variables that it leaves behind. `tests/test_lessons.py` requires the
words to be in the lesson. The exit status is 1 if a claim fails.
"""

import argparse
import io
import json
import re
import sys
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import matplotlib
import numpy as np
from matplotlib import pyplot
from sklearn.metrics import roc_auc_score

from fairsynth_edu._course.handouts import rewritten
from fairsynth_edu._course.settings_file import TEMPLATE, USUAL
from fairsynth_edu.course import make_classifier

LESSONS = Path(__file__).resolve().parent.parent / "nbs" / "lessons"
WIDGET = re.compile(r"(?ms)^(explore_\w+|slider|workbench)\(.*")
Claim = Callable[[Any], object]


def on_adult(claim: Claim) -> Claim:
    return lambda s: s.course.data != "adult" or claim(s)


def luck(rate: float, *sizes: int) -> float:
    """How far chance can move a rate, or a gap between rates: three standard errors."""
    return float(3 * np.sqrt(rate * (1 - rate) * sum(1 / size for size in sizes)))


def spread(values: Any) -> float:
    return float(np.ptp(np.asarray(values)))


def firms_that_fail(applicants: int) -> float:
    hired = np.random.default_rng(0).binomial(applicants, 0.2, size=(10_000, 2))
    return float((hired.min(axis=1) / hired.max(axis=1) < 0.8).mean())


def table_gap(s: Any, table: Any) -> float:
    return spread((table[s.target] == s.course.pos_label).groupby(table[s.sensitive]).mean())


def accuracy(s: Any, table: Any) -> float:
    model = make_classifier().fit(table[s.inputs], table[s.target] == s.pos_label)
    return float(model.score(s.holdout[s.inputs], s.real_yes))


def smaller_moves_further(s: Any) -> bool:
    sizes = s.original[s.sensitive].value_counts()
    moves = (s.results["weight 30"] - s.results["weight 0"]).abs()[sizes.index]
    return bool(sizes.iloc[0] < 1.5 * sizes.iloc[1] or moves.iloc[1] > moves.iloc[0])


def firm_ratio(s: Any, *columns: str) -> float:
    rates = s.firm.groupby(list(columns))["hired"].mean()
    return float(rates.min() / rates.max())


def vendor(s: Any, recipe: int) -> Any:
    """The verdict on one of lesson 6's four recipes."""
    return s.verdicts[next(name for name in s.tables if s.tables[name] is s.delivered[recipe])]


def blind_verdict(s: Any) -> Any:
    scores = s.scores_from(s.original, hide=[s.sensitive])
    return {"AUC": roc_auc_score(s.truth, scores), **s.verdict(scores > 0.5)}


def privacy(s: Any, metric: str) -> Any:
    return s.report.privacy.query("metric == @metric").set_index("table")["value"]


def gaps_after(s: Any, aim: str) -> Any:
    """Lesson 3's two gaps under one aim, over the original's."""
    return s.frames[aim].difference() / s.frames["original"].difference()


def equalizing(s: Any, *rates: str) -> list[tuple[Any, Any]]:
    """Of all the ways to decide about two groups of 12, with 4 and 8 positives, those that do."""
    groups = [
        [
            s.four_rates(hits, slips, positives - hits, 12 - positives - slips)
            for hits, slips in product(range(positives + 1), range(13 - positives))
            if hits + slips
        ]
        for positives in (4, 8)
    ]
    return [(a, b) for a, b in product(*groups) if all(a[rate] == b[rate] for rate in rates)]


def places_in_the_report() -> list[str]:
    """The headings to which lesson 8's table sends its reader."""
    [text] = [cell for cell in lesson_cells(8, "markdown") if "For more, unfold" in cell]
    warnings, *rows = [line.split(" | ") for line in text.splitlines() if "? | " in line]
    return [warnings[2], *(words for row in rows for words in row[1:3])]


def part(s: Any, table: str, name: str = "whole gap") -> float:
    """A part of lesson 10's gap, in points."""
    return float(s.gaps[name].xs(table, level="table").item())


def wives_lead(adult: Any) -> float:
    rates = (adult["income"] == ">50K").groupby([adult["marital_status"], adult["sex"]]).mean()
    return float(rates[MARRIED, "Female"] - rates[MARRIED, "Male"])


MARRIED = "Married-civ-spouse"
SELECTION, TPR, FPR = "selection rate", "true positive rate", "false positive rate"
CLAIMS: dict[int, dict[str, Claim]] = {
    1: {
        "More than half fail": lambda s: (s.by_luck < 0.8).mean() > 0.5,
        "With 5,000 applicants in each group, almost none": lambda s: firms_that_fail(5000) < 0.01,
        "Those are your own figures again": lambda s: np.allclose(
            [s.frame.ratio()["rate"], s.frame.difference()["rate"]], [s.ratio, s.difference]
        ),
        "text would give every group a rate of 0": lambda s: (
            s.selection_rate(s.original[s.target], s.original[s.target]) == 0
        ),
        "The ratio falls all the way": lambda s: s.by_cut["ratio"].is_monotonic_decreasing,
        "pass the four-fifths rule at 25,000 dollars and fail it at 50,000": lambda s: (
            s.by_cut["ratio"][25_000] > 0.8 > s.by_cut["ratio"][50_000]
        ),
        "it is widest in the middle": lambda s: s.by_cut["difference"].idxmax() in s.cuts[2:-2],
    },
    2: {
        "The gap is gone, give or take luck": lambda s: (
            table_gap(s, s.hats) < luck(0.5, *s.hats[s.sensitive].value_counts())
        ),
        "They lean towards one region": lambda s: s.alike > s.by_chance,
        "The gap has come back": lambda s: (
            abs(table_gap(s, s.tiny) / table_gap(s, s.original) - 1) < 0.25
        ),
        "It is still there": lambda s: (
            abs(table_gap(s, s.synthetic) - table_gap(s, s.original)) < 0.02
        ),
    },
    3: {
        "so the loss is 0.01 + 0.01": lambda s: np.isclose(
            s.squared_gap(s.four_people, s.torch.tensor([0, 0, 1, 1])), 0.02
        ),
        "They meet near the overall rate": lambda s: np.allclose(
            s.results["weight 30"], s.favourable.mean(), atol=0.02
        ),
        "a much smaller group moves further": smaller_moves_further,
        "Did it leave the other columns as they were?": lambda s: s.moved["change"].abs().max() > 1,
        "On Adult, the model makes more of the women married": on_adult(
            lambda s: s.moved["change"]["marital_status", "Married-civ-spouse"] > 2
        ),
        "needs a huge weight to finish the job": lambda s: (
            table_gap(s, s.original)
            > table_gap(s, s.tables["yours, weight 3"])
            > table_gap(s, s.tables["yours, weight 100"])
        ),
        "a weight of 1 just reaches parity": lambda s: (
            table_gap(s, s.tables["built in, weight 1"]) < 0.005
        ),
        "the group with the highest rate stays where it is, and the others rise": lambda s: (
            np.allclose(s.levels["meet at the highest"], s.levels["real"].max(), atol=0.02)
        ),
        "The table now has more favourable outcomes than the world does": lambda s: (
            s.levels["meet at the highest"]["everyone"] > s.levels["real"]["everyone"] + 0.01
        ),
        "On each bundled table, under five points": lambda s: (
            accuracy(s, s.tables["no fairness loss"]) - accuracy(s, s.tables["built in, weight 1"])
            < 0.05
        ),
        "because only the outcome is changed": lambda s: s.tables["no fairness loss"][
            s.inputs
        ].equals(s.tables["built in, weight 1"][s.inputs]),
        "above a weight of 1 nothing more happens": lambda s: (
            table_gap(s, s.model.retune(fairness_weight=2).sample(20_000)) < 0.005
        ),
        "Each loss looks after its own gap": lambda s: (
            gaps_after(s, "parity")[SELECTION] < 1
            and s.frames["equal opportunity"].difference()[TPR] < 2**0.5 * s.margin / 100
        ),
        "On Adult, the parity table more than doubles the gap in true positive rates": on_adult(
            lambda s: gaps_after(s, "parity")[TPR] > 2
        ),
        "the other table leaves most of the gap in selection": on_adult(
            lambda s: gaps_after(s, "equal opportunity")[SELECTION] > 0.5
        ),
    },
    4: {
        "On Adult they carry so much that the gap hardly narrows": on_adult(
            lambda s: s.hidden - s.shown < 0.05
        ),
        "On Adult the AUC is over 0.9, and the worst offender is `relationship`": on_adult(
            lambda s: s.best["all together"] > 0.9 and s.alone.index[0] == "relationship"
        ),
        "The group gets harder to guess": lambda s: s.curves.iloc[-1, 0] < s.curves.iloc[0, 0],
        "the model gets worse at its real job": lambda s: (
            s.curves.iloc[-1, 1] < s.curves.iloc[0, 1]
        ),
        "It still points to the group": lambda s: (
            s.correlations(s.synthetic)["with the group"] > 0.5
        ),
        "now says next to nothing about the outcome": lambda s: (
            abs(s.correlations(s.synthetic)["with the outcome"]) < 0.05
        ),
        "tells no more about the outcome than a coin's 0.5": lambda s: (
            abs(s.scores.loc["planted", ("outcome_auc", "synthetic")] - 0.5) < 0.04
        ),
    },
    5: {
        "a woman of race A has a 15% chance, and a man of race A has 65%": lambda s: np.allclose(
            s.firm.query("race == 'A'").groupby("sex")["hired"].mean(), [0.15, 0.65], atol=0.03
        ),
        "Near 1 for sex and for race": lambda s: (
            min(firm_ratio(s, "sex"), firm_ratio(s, "race")) > 0.9
        ),
        "it is about 0.23": lambda s: abs(firm_ratio(s, "sex", "race") - 0.23) < 0.04,
        "It also warns of this pattern": lambda s: (
            "gerrymandering"
            in set(s.audit(s.firm, target="hired", sensitive=["sex", "race"]).findings["code"])
        ),
        "It is near 1 for each column alone, and lower for both together": lambda s: (
            (found := s.ratios.query("table == 'separate losses'")["value"]).iloc[:2].min()
            > max(0.98, found.iloc[2])
        ),
        "It gives equal rates to the groups that we named": lambda s: (
            spread(s.grids["joint loss"]) < 0.01
        ),
        "On each bundled table, under 0.8": lambda s: s.typical[-1] < 0.8,
    },
    6: {
        "All four are at parity, give or take luck": lambda s: all(
            table_gap(s, table) < luck(0.5, *table[s.sensitive].value_counts())
            for table in s.tables.values()
        ),
        "The model is as good as ever, and keeps whatever gap the proxies carry": lambda s: (
            abs(vendor(s, 0)["AUC"] - s.verdicts["original"]["AUC"]) < 0.025
            and abs(vendor(s, 0)["ratio"] - blind_verdict(s)["ratio"]) < 0.06
        ),
        "with by far the lowest AUC": lambda s: (
            vendor(s, 1)["AUC"] < min(vendor(s, recipe)["AUC"] for recipe in (0, 2, 3)) - 0.1
        ),
        "as accurate as giving everyone the commoner answer": lambda s: (
            abs(vendor(s, 1)["accuracy"] - max(s.truth.mean(), 1 - s.truth.mean())) < 0.05
        ),
        "both keep a useful model, and narrow the gap": lambda s: all(
            vendor(s, recipe)["AUC"] > s.verdicts["original"]["AUC"] - 0.06
            and vendor(s, recipe)["ratio"] > s.verdicts["original"]["ratio"]
            for recipe in (2, 3)
        ),
        "It selects hardly anyone, or nearly everyone": lambda s: (
            abs(vendor(s, 1)["selected"] - 0.5) > 0.3
        ),
        "On Adult the ratio falls, and the gap that comes back is more than luck": on_adult(
            lambda s: s.seeing - s.hidden >= 0.05 and 1 - s.hidden > s.margin
        ),
        "It is women who lose": on_adult(
            lambda s: np.subtract(*s.by_group.loc["Female over Male"].iloc[1:]) > 0.05
        ),
        "On Adult it wins back most of what hiding the column lost": on_adult(
            lambda s: s.closed - s.hidden > (s.seeing - s.hidden) / 2
        ),
        "the blind model is now within luck of parity": lambda s: 1 - s.closed < s.margin,
        "those who look more like that one come off better": lambda s: (
            s.gains["more"] > s.gains["less"]
        ).all(),
        "An outsider who resembles it is lifted too": lambda s: (s.gains["more"] > 0).all(),
        "a mitigator and of its synthetic rival are within four points": lambda s: (
            spread(s.comparison["accuracy"].iloc[1:3]) < 0.04
            and spread(s.comparison["accuracy"].iloc[3:]) < 0.04
        ),
    },
    7: {
        "45% of Black defendants had been flagged, and 23% of White ones": lambda s: (
            [round(s.four_rates(*s.compas[name])["false positive rate"], 2) for name in s.compas]
            == [0.45, 0.23]
        ),
        "a flag was right about 60% of the time in both groups": lambda s: all(
            abs(s.four_rates(*s.compas[name])["precision"] - 0.6) < 0.04 for name in s.compas
        ),
        "With this test, one at a time": lambda s: all(
            s.three_ways(rate)[1].count("points apart") == 3 for rate in (0.1, 0.25, 0.35, 0.5)
        ),
        "Yes, at the price of unequal true positive rates": lambda s: (
            list(s.both_hold.nunique(axis=1)) == [1, 2, 2, 1]
        ),
        "`MetricFrame` gives the same figures": lambda s: all(
            np.allclose(rates.iloc[:4], [*s.four_rates(*s.compas[name]).values()])
            for name, rates in s.defendants.by_group.iterrows()
        ),
        "Only if TPR equals FPR": lambda s: (
            {a[TPR] - a[FPR] for a, _ in equalizing(s, TPR, FPR, SELECTION)} == {0}
        ),
        "Only if FPR is 0, or TPR is": lambda s: (
            {a[TPR] * a[FPR] for a, _ in equalizing(s, TPR, FPR, "precision")} == {0}
        ),
        "It can hold beside statistical parity, or beside predictive parity": lambda s: all(
            any(a[TPR] > a[FPR] > 0 for a, _ in equalizing(s, TPR, rate))
            for rate in (SELECTION, "precision")
        ),
        "rules out all three together": lambda s: (
            {a[TPR] for a, _ in equalizing(s, TPR, SELECTION, "precision")} == {0}
        ),
        "On each bundled table, parity even widens one": lambda s: (
            (s.gaps.loc["parity"] - s.gaps.loc["original"]).max() > 0.03
        ),
        "No row is all zeros": lambda s: s.gaps.max(axis=1).min() > 0.02,
        "must add up to at least the gap": lambda s: s.ends["error rate"].sum() >= s.floor,
        "Counting exact copies misses most of the scrambled table": lambda s: (
            privacy(s, "copies")["scrambled"] < 0.5
        ),
        "The closeness test puts it far above `FairVAE`": lambda s: (
            np.subtract(*privacy(s, "closer_to_original")[["scrambled", "FairVAE"]]) > 0.2
        ),
    },
    8: {
        "On Adult the ratio comes close to 1, while the gap in the model's error": on_adult(
            lambda s: (
                table_gap(s, s.synthetic) < 0.01 and "error_gap" in set(s.report.findings["code"])
            )
        ),
        "In the scorecard | For more, unfold": lambda s: all(
            words in s.report._repr_html_() for words in places_in_the_report()
        ),
    },
    9: {
        "The members tend to score higher, so she beats a coin": lambda s: s.found > 0.5,
        "which are the first thing that noise drowns": lambda s: (
            s.results["audit's attack"]["epsilon 1"] < 0.6 < s.results["high"]["no epsilon"]
        ),
        "`retune` and `sample` spend nothing": lambda s: s.fair.privacy_.equals(
            s.fits[s.least][0].privacy_
        ),
        "Parity is easy to aim at": lambda s: s.after.min() / s.after.max() > 0.7,
    },
    10: {
        "45% of the men who applied, and 30% of the women": lambda s: (
            list(s.real.round(2)) == [0.45, 0.3]
        ),
        "In only two, and there by under four points": lambda s: (
            (lead := s.admission["men"] - s.admission["women"]).gt(0).sum() == 2
            and lead.max() < 0.04
        ),
        "Half of the men applied to those two, and only 7% of the women did": lambda s: (
            list((s.applicants[:2].sum() / s.applicants.sum()).round(2)) == [0.07, 0.51]
        ),
        "Men were 14 points ahead": lambda s: round(s.whole) == 14,
        "All of it, and a little more": lambda s: 0 < s.path - s.whole < 2,
        "On Adult they carry less than half": on_adult(
            lambda s: 0 < part(s, "original", "through reasons") / part(s, "original") < 0.5
        ),
        "On Adult, married women and married men have almost the same rate": on_adult(
            lambda s: abs(wives_lead(s.original)) < 0.05
        ),
        "On Adult, married women are now more than 25 points ahead": on_adult(
            lambda s: wives_lead(s.at_parity) > 0.25
        ),
        "Most high earners are married. So are most of the men in this table, but few": on_adult(
            lambda s: (
                (married := s.original["marital_status"] == MARRIED)[s.favourable].mean() > 0.5
                and married[s.groups == "Male"].mean() > 0.5
                and married[s.groups == "Female"].mean() < 0.2
            )
        ),
        "the unexplained part closes": lambda s: (
            abs(part(s, "admissible: reasons", "unexplained")) < 1.5
        ),
        "The part that runs through them is kept": lambda s: (
            part(s, "admissible: reasons") / part(s, "original", "through reasons") > 0.5
        ),
        "cancels it with a new gap in the other direction": lambda s: (
            part(s, "parity", "through reasons") * part(s, "parity", "unexplained") < 0
            and abs(part(s, "parity")) < 0.5
        ),
        "On Adult, letting marital status stay keeps most of the gap": on_adult(
            lambda s: part(s, "admissible: marital_status") / part(s, "original") > 0.5
        ),
        "It spares married women and men the new gap": on_adult(
            lambda s: abs(wives_lead(s.tables["admissible: marital_status"])) < 0.02
        ),
    },
}


def lesson_cells(number: int, kind: str) -> list[str]:
    [path] = LESSONS.glob(f"{number:02}_*.ipynb")
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == kind]


def run_lesson(number: int, settings: str) -> SimpleNamespace:
    """A lesson's variables just before its exercises. Its widgets are not built."""
    space: dict[str, Any] = {}
    pyplot.switch_backend("agg")
    with TemporaryDirectory() as folder, chdir(folder), matplotlib.rc_context():
        Path("settings.ini").write_text(settings)
        for cell in lesson_cells(number, "code"):
            if "course.check(" in cell:
                break
            with redirect_stdout(io.StringIO()):
                exec(WIDGET.sub("", cell).replace("plt.show()", ""), space)
    return SimpleNamespace(**space)


def false_claims(number: int, data: str, seed: int) -> list[str]:
    """On the settings that ship, with only this table and this seed put in."""
    variables = run_lesson(number, rewritten(TEMPLATE, {"data": data, "seed": str(seed)}))
    false = [words for words, holds in CLAIMS[number].items() if not holds(variables)]
    pyplot.close("all")
    return false


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", nargs="+", default=list(USUAL), choices=list(USUAL))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--lessons", nargs="+", type=int, default=list(CLAIMS))
    arguments, failed = parser.parse_args(), False
    for seed in range(arguments.seeds):
        for data in arguments.data:
            for number in arguments.lessons:
                false, total = false_claims(number, data, seed), len(CLAIMS[number])
                line = f"lesson {number}, {data}, seed {seed}: {total - len(false)} of {total} hold"
                print(line, *false, sep="\n    false: ", flush=True)
                failed |= bool(false)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
