"""The demo, which is also the check that Adult meets the published figures."""

import pandas as pd
import pytest
from PIL import Image

from benchmarks.scoring import score
from fairsynth_edu import load_dataset
from fairsynth_edu._cli.main import main


@pytest.mark.slow
def test_the_demo_writes_a_faithful_table_at_parity(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path / "new"), "--seed", "7"]) == 0
    said = capsys.readouterr()
    assert "0.36" in said.out and "Female" in said.out and "stages" in said.err
    with Image.open(tmp_path / "new" / "before_and_after.png") as picture:
        assert picture.width > 500

    train, holdout = load_dataset("adult", split="train"), load_dataset("adult", split="test")
    table = pd.read_csv(tmp_path / "new" / "adult_synthetic.csv")
    pd.testing.assert_series_equal(table.dtypes, train.dtypes)
    figures = score(train, holdout, table, target="income", sensitive="sex", pos_label=">50K")
    assert figures["positive_rate"] == pytest.approx(0.241, abs=0.01)
    least = {"table_ratio": 0.93, "univariate": 0.993, "bivariate": 0.985, "logistic_auc": 0.87}
    least |= {"boosting_auc": 0.885, "logistic_ratio": 0.9, "boosting_ratio": 0.85}
    assert {name: figures[name] for name in least if not figures[name] >= least[name]} == {}
    assert figures["detection_auc"] < 0.54 and figures["closer_to_train"] < 0.54
    assert ((table["sex"] == "Female") & (table["relationship"] == "Husband")).sum() < 5
    assert (table.groupby("education")["education_num"].nunique() == 1).all()
