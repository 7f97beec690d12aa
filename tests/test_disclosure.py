"""Planted leaks are found, and real rows that leak nothing raise nothing."""

import json

import numpy as np
import pandas as pd
import pytest

from fairsynth_edu import audit, load_dataset, make_biased_table
from fairsynth_edu._audit.disclosure.leaks import (
    measure_privacy,
    measure_privacy_groups,
    measure_risky_rows,
    skipped_attacks,
)
from fairsynth_edu._audit.disclosure.neighbours import Points, distances, nearest
from fairsynth_edu._audit.findings.exposure import SIGNS_OF_A_LEAK
from fairsynth_edu._audit.quality.fidelity import measure_fidelity
from fairsynth_edu._audit.study.inputs import prepare

ROLES = {"target": "promoted", "sensitive": "sex"}


def staff(n, seed):
    rng = np.random.default_rng(seed)
    age = rng.integers(20, 65, n)
    columns = {
        "sex": rng.choice(["F", "M", "X"], n, p=[0.48, 0.48, 0.04]),
        "age": age,
        "pay": rng.integers(30_000, 90_000, n),
        "hired": pd.Timestamp("2000-01-01") + pd.to_timedelta(rng.integers(0, 8000, n), "D"),
        "diagnosis": np.where(rng.random(n) < age / 100, "ill", "well"),
        "promoted": rng.integers(0, 2, n),
    }
    return pd.DataFrame(columns)


REAL, FRESH, UNSEEN = (staff(1500, seed) for seed in range(3))


def measured(*tables, **options):
    return prepare(*tables, **ROLES | options)


def said(study, table="synthetic"):
    """The privacy findings by code, without the cost of the others."""
    messages = {
        check.__name__: " ".join(map(repr, check(study, table))) for check in SIGNS_OF_A_LEAK
    }
    return {code: message for code, message in messages.items() if message}


def figure(study, metric, table="synthetic"):
    return measure_privacy(study).set_index(["table", "metric"]).loc[table, metric]


def points(cells, labelled, start=0):
    numbers = start + np.arange(len(cells))
    return Points(np.float32(cells), np.full(cells.shape[1], labelled), numbers, numbers)


def test_a_short_table_is_searched_exactly():
    rng = np.random.default_rng(0)
    probes, records = rng.random((200, 4)), rng.random((900, 4))
    near, at = nearest(points(probes, False, 900), points(records, False), 3, rng)
    by_hand = np.abs(probes[:, None] - records).mean(axis=2)
    assert (at == by_hand.argsort()[:, :3]).all()
    np.testing.assert_allclose(near, np.sort(by_hand)[:, :3], atol=1e-6)


@pytest.mark.parametrize("ones", [0.5, 0.03, 0.0005], ids=["even", "sparse", "nearly constant"])
def test_every_exact_copy_is_found_in_a_long_table(ones):
    rng = np.random.default_rng(0)
    cells = rng.random((5000, 40)) < ones
    probes, records = points(cells[-1000:], True, 5000), points(cells, True)
    near, at = nearest(probes, records, 1, rng)
    assert not near.any() and not distances(probes, records[at[:, 0]]).diagonal().any()


LEAKS = {
    "exact": REAL,
    "a day later": REAL.assign(hired=REAL["hired"] + pd.Timedelta(days=1)),
    "a few dollars": REAL.assign(pay=REAL["pay"] + REAL.index % 19 + 1),
}


@pytest.mark.parametrize("unseen", [0, 40, 1500])
def test_a_leak_of_a_tenth_is_found_and_listed_with_any_holdout(unseen):
    # The index is no guide to a row's position.
    tables = {name: pd.concat([FRESH[150:], leak[-150:]])[::-1] for name, leak in LEAKS.items()}
    holdout = UNSEEN[:unseen] if unseen else None
    study = measured(REAL, tables | {"fresh": FRESH}, holdout=holdout)
    for name in tables:
        assert "rows_copied" in said(study, name)
        assert ("members_exposed" in said(study, name)) or unseen < 1500
        assert 0.1 < figure(study, "near_copies", name)["value"] < 0.16
        risky = measure_risky_rows(study).query("table == @name").set_index("position")
        assert set(range(150)) <= set(risky.index) and len(risky) < 185
        assert set(risky["reason"][:150]) == {"copy" if name == "exact" else "near_copy"}
    assert not said(study, "fresh") and (measure_risky_rows(study)["table"] == "fresh").sum() < 30


def test_dropping_the_risky_rows_clears_the_finding():
    leaky = pd.concat([LEAKS["a few dollars"][:500], FRESH], ignore_index=True)
    kept = leaky.drop(measure_risky_rows(measured(REAL, leaky))["position"])
    assert len(kept) > 1400 and not said(measured(REAL, kept, holdout=UNSEEN))


def test_one_leaked_row_is_listed_though_it_is_no_finding():
    study = measured(REAL, pd.concat([FRESH, LEAKS["a day later"][:1]]), holdout=UNSEEN)
    assert 1500 in set(measure_risky_rows(study)["position"]) and not said(study)


def test_noise_on_a_column_of_zeros_or_blanks_hides_nothing():
    def with_bonus(table):
        return table.assign(bonus=table["pay"] * (table.index % 10 == 0), empty=np.nan)

    real = with_bonus(REAL).assign(age=REAL["age"].mask(REAL.index % 7 == 0))
    study = measured(real, real.assign(bonus=real["bonus"] + 3))
    assert figure(study, "near_copies")["value"] > 0.99


def test_strangers_who_match_exactly_are_not_listed_and_real_names_are():
    few = ["sex", "age", "promoted"]
    names = ["".join(word) for word in np.random.default_rng(0).choice(list("abcdefgh"), (3000, 9))]
    copy = FRESH[few].assign(name=[names[7], *names[1501:]])
    study = measured(REAL[few].assign(name=names[:1500]), copy)
    assert figure(study, "copies")["value"] > 0.9
    assert measure_risky_rows(study).to_numpy().tolist() == [["synthetic", 0, "copied_text"]]


def test_counts_give_members_away_when_no_row_does():
    adult, rng = load_dataset("adult", split="test"), np.random.default_rng(0)
    real, roles = adult[:300], {"target": "income", "pos_label": ">50K"}
    columnwise = real.apply(lambda cells: rng.choice(cells, 3000))
    study = measured(real, columnwise, holdout=adult[300:600], **roles)
    assert list(said(study)) == ["members_exposed"]
    assert figure(study, "membership_auc")["low"] > 0.6


def test_a_leak_in_one_small_group_is_named():
    leaky = pd.concat([FRESH.query("sex != 'X'"), LEAKS["a day later"].query("sex == 'X'")])
    study = measured(REAL, leaky, holdout=UNSEEN)
    groups = measure_privacy_groups(study).set_index("group")
    assert groups["count"].to_dict() == REAL["sex"].value_counts().to_dict()
    assert groups["holdout_count"].to_dict() == UNSEEN["sex"].value_counts().to_dict()
    assert groups["value"]["X"] > 0.95 and (groups["low"][["F", "M"]] < 0.5).all()
    assert "sex = X" in said(study)["members_exposed"]


def test_a_group_that_is_too_small_has_no_figure_and_a_reason():
    study = measured(REAL, FRESH, holdout=UNSEEN[:100])
    assert measure_privacy_groups(study)["value"].isna().tolist() == [False, False, True]
    assert [section for section, _, _ in list(skipped_attacks(study))] == ["privacy_groups"]


@pytest.mark.parametrize("secret", ["diagnosis", "pay", ["diagnosis", "hired"]], ids=str)
def test_a_secret_is_exposed_by_real_rows_and_not_by_what_is_true_of_everyone(secret):
    def told_by_age(table):
        return table.assign(diagnosis=table["diagnosis"].mask(table["age"] > 50, "ill"))

    real, fresh, unseen = map(told_by_age, (REAL, FRESH, UNSEEN))
    scrambled = real.assign(**{name: FRESH[name] for name in np.atleast_1d(secret)})
    tenth = pd.concat([real[:150], fresh[150:]])
    tables = {"real": real, "tenth": tenth, "fresh": fresh, "scrambled": scrambled}
    study = measured(real, tables, holdout=unseen, secret=secret)
    exposed = [name for name in tables if "secret_exposed" in said(study, name)]
    assert exposed == ["real", "tenth"]
    assert figure(study, "inference_advantage", "real")["low"] > 0.25
    assert abs(figure(study, "inference_advantage", "fresh")["value"]) < 0.05


def test_the_advantage_is_a_difference_of_right_guesses():
    # Age decides the guess. It is right for every member, and for three outsiders in four.
    real = pd.DataFrame({"sex": ["F", "M"] * 40, "age": np.arange(80.0) ** 1.5, "promoted": 1})
    real["diagnosis"] = ["ill", "ill", "well", "well"] * 20
    unseen = real.assign(age=real["age"] + 0.01, diagnosis=["ill", "well", "well", "well"] * 20)
    study = measured(real, real, holdout=unseen, secret="diagnosis")
    assert figure(study, "inference_advantage")["value"] == 0.25


@pytest.mark.parametrize(
    ("secret", "words"),
    [("illness", "not a column"), ("badge", "is an ID"), (list(REAL), "every column")],
)
def test_a_secret_that_cannot_be_guessed_is_refused(secret, words):
    with pytest.raises(ValueError, match=words):
        audit(REAL.assign(badge=[f"E{i}" for i in REAL.index]), secret=secret, **ROLES)


def test_without_a_holdout_the_attacks_are_skipped_in_words():
    study = measured(REAL, FRESH, secret="diagnosis")
    assert set(measure_privacy(study)["metric"]) == {"copies", "closest_distance", "near_copies"}
    assert measure_privacy_groups(study).empty
    assert "inference were not tested" in next(skipped_attacks(study))[2]


@pytest.mark.filterwarnings("ignore:About .* of the holdout's rows")
def test_a_copy_of_the_holdout_is_called_out():
    nudged = UNSEEN.assign(pay=UNSEEN["pay"] + 7)
    tables = {"equal": UNSEEN, "nudged": nudged, "both": pd.concat([REAL, UNSEEN]), "real": REAL}
    study = measured(REAL, tables, holdout=UNSEEN)
    called = [name for name in tables if "holdout_overlap" in said(study, name)]
    assert called == ["equal", "nudged", "both"] and "rows_copied" in said(study, "both")


def test_a_holdout_from_another_year_raises_no_alarm_and_hides_no_plain_leak():
    later = UNSEEN.assign(pay=UNSEEN["pay"] + 15_000)
    study = measured(REAL, {"fresh": FRESH, "real": REAL}, holdout=later, secret="pay")
    usual = figure(study, "membership_auc", "fresh")
    assert usual["holdout"] > 0.6 and abs(usual["value"] - usual["holdout"]) < 0.05
    assert "The holdout differs" in list(skipped_attacks(study))[-1][2]
    assert not said(study, "fresh")
    assert list(said(study, "real")) == ["rows_copied", "members_exposed", "secret_exposed"]


def test_repeated_rows_of_strangers_raise_nothing():
    assert not said(measured(REAL, pd.concat([FRESH[:20]] * 100), holdout=UNSEEN, secret="pay"))


@pytest.mark.parametrize(("rows", "made", "unseen"), [(2, 1, 1), (12, 1, 12), (40, 3, 10)])
def test_tiny_tables_give_figures_and_no_alarm(rows, made, unseen):
    real = REAL[:rows].assign(sex=["F", "M"] * (rows // 2))
    study = measured(real, FRESH[:made], holdout=UNSEEN[:unseen], secret="age")
    assert measure_privacy(study)["value"].between(-1, 1).all() and not said(study)
    assert len(measure_risky_rows(study)) <= made and len(measure_privacy_groups(study)) <= 2


@pytest.mark.parametrize("factor", [1e-300, 1e303])
def test_the_unit_of_an_amount_does_not_matter(factor):
    real, leak = (
        t.assign(pay=(t["pay"] - 60_000) * factor) for t in (REAL, LEAKS["a few dollars"])
    )
    assert figure(measured(real, leak), "near_copies")["value"] > 0.99


def test_a_report_holds_no_real_row(tmp_path):
    real = REAL[:200].assign(pay=REAL["pay"][:200] * 1001 + 3)
    report = audit(real, real, holdout=UNSEEN[:200], secret="diagnosis", **ROLES)
    assert report.risky_rows["position"].tolist() == list(range(200))
    assert {"rows_copied", "secret_exposed"} <= set(report.findings["code"])
    report.to_html(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text() + json.dumps(report.to_dict()) + str(report)
    assert not [pay for pay in real["pay"] if f"{pay}" in text or f"{pay:,}" in text]


def visits(people, seed):
    """Five rows for each person, which differ a little in pay."""
    rows = staff(people, seed).rename_axis("patient").reset_index().loc[np.arange(people).repeat(5)]
    raises = np.random.default_rng(seed).integers(0, 300, len(rows))
    return rows.assign(patient=rows["patient"] + 1000 * seed, pay=rows["pay"] + raises)


def test_the_rows_of_one_person_are_one_piece_of_evidence():
    real, unseen = visits(200, 0), visits(200, 1)
    leak = pd.concat([real[:100].assign(pay=real["pay"][:100] + 9), visits(180, 2)])
    tables = {"leak": leak} | {str(seed): visits(200, seed) for seed in range(3, 7)}
    options = {"holdout": unseen, "secret": "diagnosis"}
    by_person, by_row = (
        measured(real, tables, person="patient", **options),
        measured(real, tables, **options),
    )
    assert [name for name in tables if said(by_person, name)] == ["leak"]
    assert "rows_copied" in said(measured(real, leak, person="patient"))
    wide, narrow = (figure(m, "membership_auc", "3") for m in (by_person, by_row))
    assert wide["high"] - wide["low"] > 1.8 * (narrow["high"] - narrow["low"])


def test_a_repeated_person_does_not_make_real_rows_look_synthetic():
    fidelity = measure_fidelity(measured(visits(150, 0), visits(150, 1), person="patient"))
    assert fidelity.set_index("metric")["value"]["detection_auc"] < 0.62


IDENTIFIERS = {
    "email": lambda n: f"s{4_000_000 + n}@example.org",
    "phone": lambda n: f"+44 7700 9{37 * n:05}",
    "staff_id": lambda n: 1_000_003 + 7 * n,
    "ssn": lambda n: f"{n % 900 + 100}-{n % 89 + 10}-{1000 + n}",
    "case": lambda n: f"AB{13 * n:06}C",
}


@pytest.mark.parametrize("rows_each", [1, 3])
@pytest.mark.parametrize("name", IDENTIFIERS)
def test_real_identifiers_are_found_whatever_they_look_like(name, rows_each):
    real, copy = (make_biased_table(300, random_state=seed) for seed in (0, 1))
    people = np.arange(300) // rows_each
    real[name] = list(map(IDENTIFIERS[name], people))
    options = {"target": "hired", "sensitive": "sex", "column_types": {name: "identifier"}}
    options |= {"person": name} if name == "case" else {}
    shuffled = real[name].sample(frac=1, random_state=0).to_numpy()
    for cells, leaks in (shuffled, True), (list(map(IDENTIFIERS[name], people + 300)), False):
        report = audit(real, copy.assign(**{name: cells}), **options)
        assert report.privacy.set_index("metric")["value"]["copied_text"] == leaks
        assert ("rows_copied" in set(report.findings["code"])) == leaks


@pytest.mark.parametrize("form", ["{}", "E{:04}"])
def test_a_copy_that_numbers_its_own_rows_leaks_nothing(form):
    real, copy = (make_biased_table(300, random_state=seed) for seed in (0, 1))
    real["id"] = copy["id"] = [form.format(n + 1) for n in range(300)]
    report = audit(real, copy.sample(frac=1, random_state=0), target="hired", sensitive="sex")
    assert "rows_copied" not in set(report.findings["code"])
