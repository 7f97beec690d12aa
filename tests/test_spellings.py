"""Labels as people type them are one label, in files, in frames and in arguments."""

import numpy as np
import pandas as pd
import pytest

from fairsynth_edu import FairVAE, audit, audit_decisions, make_biased_table
from fairsynth_edu._files.reading import read_upload
from fairsynth_edu._table.errors import InputWarning

pytestmark = pytest.mark.filterwarnings("error::fairsynth_edu._table.errors.InputWarning")

CLEAN = make_biased_table(600, bias=0.3, random_state=0)
CLEAN["hired"] = CLEAN["hired"].map({0: "No", 1: "Yes"})
ROLES = {"target": "hired", "sensitive": "sex"}
FIGURES = ["group", "count", "selected"]


def typed(table, share=0.15):
    """The table with some labels in lower case, in capitals, or padded."""
    draw, table = np.random.default_rng(0).random(len(table)), table.copy()
    for name in ("sex", "hired", "club"):
        cells = table[name].mask(draw < share, table[name].str.lower() + " ")
        table[name] = cells.mask(draw > 1 - share, table[name].str.upper())
    return table


def saved(table):
    return read_upload("a.csv", table.to_csv(index=False).encode())


def rates(table, **options):
    return (
        audit(table, **ROLES | {"pos_label": "Yes"} | options).parity[FIGURES].to_numpy().tolist()
    )


def test_a_file_gets_the_commonest_spellings():
    pd.testing.assert_frame_equal(saved(typed(CLEAN)), saved(CLEAN))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_frame_is_audited_like_a_clean_one_and_is_left_unchanged(dtype):
    table = typed(CLEAN, 0.2).astype({"sex": dtype, "hired": dtype})
    before = table.copy()
    assert rates(table, pos_label="yes", reference={"sex": " MALE"}) == rates(CLEAN)
    pd.testing.assert_frame_equal(table, before)


def test_a_copy_in_other_spellings_is_still_a_copy():
    shouted = CLEAN.assign(sex=CLEAN["sex"].str.upper(), hired=CLEAN["hired"].str.lower() + ".")
    report = audit(typed(CLEAN), shouted, pos_label="Yes", **ROLES)
    assert report.privacy.set_index("metric")["value"]["copies"] == 1


def test_a_fit_has_one_spelling_and_takes_any():
    model = FairVAE(max_epochs=1, random_state=0, **ROLES).fit(typed(CLEAN))
    assert set(model.sample(500)["hired"]) == {"Yes", "No"}
    assert set(model.sample(50, given={"sex": "female "})["sex"]) == {"Female"}


def test_short_codes_stay_apart_only_if_both_are_common():
    table = CLEAN.assign(sex=["a", "A"] * 150 + ["B"] * 290 + ["b"] * 10)
    with pytest.warns(InputWarning, match="'A' and 'a' are both common"):
        assert [line[:2] for line in rates(table)] == [["A", 150], ["B", 300], ["a", 150]]
    letters = CLEAN.assign(sex=["f", "F", "m", "M"] * 150)
    assert len(rates(letters)) == 2


def test_ids_keep_their_case():
    table = CLEAN.assign(key=[f"{letter}{n}" for letter in "aA" for n in range(300)])
    assert saved(table)["key"].nunique() == 600


@pytest.mark.parametrize(
    "mark", ["N/A", "n/a", "NA", "-", "Not applicable", "None", " ", "#VALUE!", "---"]
)
@pytest.mark.parametrize("through", [saved, pd.DataFrame])
def test_no_answer_is_no_refusal(mark, through):
    absent = (CLEAN["sex"] == "Female") & (CLEAN.index % 3 == 0)
    marked = through(CLEAN.assign(hired=CLEAN["hired"].mask(absent, mark)))
    assert rates(marked) == rates(CLEAN[~absent])
    decided = audit_decisions(marked, decision="hired", sensitive="sex", pos_label="Yes")
    assert decided.parity[FIGURES].to_numpy().tolist() == rates(CLEAN[~absent])


def test_a_fit_levels_the_answers_and_keeps_the_blanks():
    absent = (CLEAN["sex"] == "Female") & (CLEAN.index % 3 == 0)
    table = CLEAN.assign(hired=CLEAN["hired"].mask(absent, "N/A"))
    hired = FairVAE(max_epochs=1, random_state=0, **ROLES).fit(table).sample(4000)["hired"]
    assert set(hired.dropna()) == {"Yes", "No"}
    assert hired.isna().mean() == pytest.approx(absent.mean(), abs=0.03)


@pytest.mark.parametrize(
    ("labels", "favourable"), [(["+", "-"], "+"), (["None", "Fine", "Jail"], "None")]
)
def test_a_mark_that_is_an_answer_stays_one(labels, favourable):
    table = CLEAN.assign(hired=np.resize(labels, 600))
    counts = np.array(rates(table, pos_label=favourable))[:, 1:].astype(int).sum(axis=0)
    assert counts.tolist() == [600, 600 // len(labels)]


@pytest.mark.parametrize("through", [saved, pd.DataFrame])
def test_one_stray_no_does_not_make_blanks_of_the_dashes(through):
    table = CLEAN.assign(hired=CLEAN["hired"].replace("No", "-"))
    table.loc[table["hired"].eq("-").idxmax(), "hired"] = "No"
    assert rates(through(table)) == rates(CLEAN)
