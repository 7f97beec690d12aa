"""Saved models: what they hold, and what happens to a damaged one."""

import io
import json
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from fairsynth_edu import FairVAE, make_biased_table


@pytest.fixture(scope="module")
def model():
    table = make_biased_table(600, bias=0.3, random_state=0)
    table["name"] = [f"Person Number{i}" for i in table.index]
    table.loc[0, ["test_score", "club"]] = 987.6, "falconry"
    with pytest.warns(UserWarning, match="identifiers"):
        return FairVAE(target="hired", sensitive="sex", max_epochs=5, random_state=0).fit(table)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.zip")
    return tmp_path / "model.zip"


def rewrite(path, name, change):
    with ZipFile(path) as archive:
        parts = {member: archive.read(member) for member in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for member, data in parts.items():
            archive.writestr(member, change(data) if member == name else data)


def test_a_loaded_model_is_the_same_model(model, saved):
    loaded = FairVAE.load(saved)
    assert loaded.get_params() == model.get_params()
    for name in ("history_", "columns_"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(model, name))
    for settings in ({}, {"fairness_weight": 0.3}):
        a, b = (m.retune(**settings) if settings else m for m in (model, loaded))
        pd.testing.assert_frame_equal(a.sample(500), b.sample(500))


def test_the_file_holds_no_rare_value_and_no_code(saved):
    with ZipFile(saved) as archive:
        text = archive.read("model.json").decode()
        arrays = [np.load(archive.open(n)) for n in archive.namelist() if n != "model.json"]
    assert all(array.dtype.kind in "fiu" and 987.6 not in array for array in arrays)
    assert "chess" in text
    assert not any(secret in text for secret in ("Person", "falconry", "987.6"))


def test_a_pickled_array_is_refused(saved):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object), allow_pickle=True)
    rewrite(saved, "vae.0.bias.npy", lambda _: pickled.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        FairVAE.load(saved)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"sex,hired\nF,1\n",
        lambda data: data[: len(data) // 2],
        lambda data: data[:9000] + bytes(50) + data[9050:],
    ],
)
def test_a_damaged_file_is_named(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        FairVAE.load(saved)


def test_a_later_format_asks_for_an_upgrade(saved):
    rewrite(saved, "model.json", lambda data: json.dumps(json.loads(data) | {"format": 99}))
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        FairVAE.load(saved)


def test_a_failed_save_leaves_the_earlier_file(model, saved, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_a_penalty_function_is_not_saved_but_its_effect_is(model, tmp_path):
    tuned = model.retune(penalty=lambda p, g: (p[g == 0, 1].mean() - p[g == 1, 1].mean()) ** 2)
    tuned.save(tmp_path / "own.zip")
    loaded = FairVAE.load(tmp_path / "own.zip")
    assert loaded.sample(300).equals(tuned.sample(300))
    with pytest.raises(ValueError, match="Pass it again"):
        loaded.retune(fairness_weight=2)
